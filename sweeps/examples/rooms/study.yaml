# Predicts two room temperatures from six daily weather variables, as in the paper on the Rumoh Aceh.
# The paper's measurements are not public, so this example simulates a year in a hot, humid climate.
# For your own measurements, replace `study` with `files` and `time`.
name: rooms

data:
  study: house.yaml
  rename: {air.BEDROOM: bedroom, air.LIVING: living}
  # The paper's anemometer records no speed below 2 m/s, so some days have a missing value.
  valid: {wind: [2, 60]}
  resample: 1d
  derive:
    t_min: {of: outdoor, daily: min}
    t_max: {of: outdoor, daily: max}
    t_avg: {of: outdoor, daily: mean}
    sunshine: {formula: "24 * (direct_sun > 120)"}  # the daily mean is the sunshine duration in hours
    wind_speed: {of: wind, daily: mean}
  inputs: [t_min, t_max, t_avg, humidity, sunshine, wind_speed]
  outputs: [bedroom, living]
  units: {bedroom: °C, living: °C, t_min: °C, t_max: °C, t_avg: °C, humidity: "%", sunshine: h, wind_speed: m/s}
  accuracy: {outdoor: 0.5, humidity: 2, sunshine: 5%, wind: 0.5}
