# Forecasts a test cell's temperature 30 minutes ahead, as in "Enhancing Indoor Temperature
# Forecasting through Synthetic Data in Low-Data Environments", but from simulated data.
# For your own measurements, replace `study` with `files` and `time`.
name: forecast

data:
  study: cell.yaml
  outputs: [air]
  inputs: [outdoor, set_point]
  units: {air: °C, outdoor: °C, set_point: °C}
  forecast:
    length: 4h
    horizon: 30min
    known_ahead: [set_point]
