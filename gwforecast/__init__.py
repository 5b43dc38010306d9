"""Population forecasts for the Einstein Telescope."""
