# Simulated replacement for the paper's test cell: 25 days of a room with a new random set-point
# every four hours.
name: forecast-cell

simulator:
  kind: energyplus
  model: house.idf
  include: set_points.idf
  weather: USA_CA_San.Francisco.Intl.AP.724940_TMY3.epw
  period: ["03-01", "03-25"]
  set: {class: "Schedule:Constant", name: Cooling on, field: Hourly Value, value: 1}

parameters:
  power:  # low enough that the room seldom reaches its set-point
    fixed: 500
    unit: W
    set:
      - {class: "HVACTemplate:Zone:IdealLoadsAirSystem", field: Maximum Sensible Heating Capacity}
      - {class: "HVACTemplate:Zone:IdealLoadsAirSystem", field: Maximum Total Cooling Capacity}

outputs:
  air: {variable: Zone Operative Temperature, key: Bedroom, reduce: none, frequency: timestep}
  outdoor: {variable: Site Outdoor Air Drybulb Temperature, reduce: none, frequency: timestep}
  set_point: {variable: Schedule Value, key: Heating set-point, reduce: none, frequency: timestep}

design: {samples: 1}
