# Simulated replacement for the paper's field measurements: seven dwellings from March to August.
name: dwellings-homes

simulator:
  kind: energyplus
  model: house.idf
  weather: USA_IL_Chicago-OHare.Intl.AP.725300_TMY3.epw
  period: ["03-01", "08-31"]

parameters:
  thermostat:
    uniform: [-2, 2]
    step: 0.5
    set: {class: "Schedule:Constant", name: Preference, field: Hourly Value}
  occupants:
    integer: [1, 3]
    set: {class: People, field: Number of People}
  insulation:
    uniform: [0.03, 0.2]
    step: 0.01
    set: {class: Material, name: Roof insulation, field: Thickness}
  orientation:  # not an input of the surrogate in study.yaml
    uniform: [-90, 90]
    set: {measure: rotate}

outputs:
  air: {variable: Zone Mean Air Temperature, key: Living, reduce: none}
  co2: {variable: Zone Air CO2 Concentration, key: Living, reduce: none}
  window: {variable: Schedule Value, key: Living opening, reduce: none}
  outdoor: {variable: Site Outdoor Air Drybulb Temperature, reduce: none}
  humidity: {variable: Site Outdoor Air Relative Humidity, reduce: none}
  direct: {variable: Site Direct Solar Radiation Rate per Area, reduce: none}
  diffuse: {variable: Site Diffuse Solar Radiation Rate per Area, reduce: none}
  altitude: {variable: Site Solar Altitude Angle, reduce: none}

design: {samples: 7, seed: 1}
