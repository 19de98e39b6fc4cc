# Predicts a living room's temperature, in classes of 2 °C, from the weather and from inputs that
# the occupants can report.
# The paper's measurements are not public, so this example simulates seven dwellings.
# For your own measurements, replace `study` with `files`, `time` and `group`.
name: dwellings

data:
  study: homes.yaml
  derive:
    running_mean: {of: outdoor, running_mean: {alpha: 0.9, hours: 3}}
    solar: {formula: "diffuse + direct * max(sin(radians(altitude)), 0)"}
    occupied: {of: co2, occupancy: {outdoor: 430, window: window}}
    window_open: {formula: "window > 0"}
  only: occupied == 1
  inputs: [running_mean, humidity, solar, thermostat, window_open, occupants, insulation]
  outputs: [air]
  units: {air: °C, running_mean: °C, humidity: "%", solar: W/m², thermostat: K, insulation: m}
  classes: 2
  transfer: {study: climates.yaml, by: climate}
