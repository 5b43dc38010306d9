"""The file formats behind `gwforecast.tables`: each finds named columns, and checks no values."""
