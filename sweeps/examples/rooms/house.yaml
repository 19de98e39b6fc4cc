# Simulated replacement for the paper's loggers and weather station: one year of a house without
# heating or cooling.
name: rooms-house

simulator:
  kind: energyplus
  model: house.idf
  weather: USA_FL_Tampa.Intl.AP.722110_TMY3.epw

parameters:
  heating:
    fixed: 0
    set: {class: "Schedule:Constant", name: Heating on, field: Hourly Value}

outputs:
  air: {variable: Zone Mean Air Temperature, reduce: none}
  outdoor: {variable: Site Outdoor Air Drybulb Temperature, reduce: none}
  humidity: {variable: Site Outdoor Air Relative Humidity, reduce: none}
  direct_sun: {variable: Site Direct Solar Radiation Rate per Area, reduce: none}
  wind: {variable: Site Wind Speed, reduce: none}

design: {samples: 1}
