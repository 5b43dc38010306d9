"""The formats of users' files. Each is only parsed here: its values are checked where they are used."""
