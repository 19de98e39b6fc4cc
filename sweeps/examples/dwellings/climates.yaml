# One year of the paper's house in three climates. As in the paper, only the hottest has cooling.
name: dwellings-climates

simulator:
  kind: energyplus
  model: house.idf
  set:
    class: "Schedule:Constant"
    name: Cooling on
    field: Hourly Value
    value: 1 if climate == 'USA_FL_Tampa.Intl.AP.722110_TMY3.epw' else 0

parameters:
  climate:
    choice:
      Chicago: USA_IL_Chicago-OHare.Intl.AP.725300_TMY3.epw
      San Francisco: USA_CA_San.Francisco.Intl.AP.724940_TMY3.epw
      Tampa: USA_FL_Tampa.Intl.AP.722110_TMY3.epw
    set: weather
  thermostat:
    fixed: 0
    set: {class: "Schedule:Constant", name: Preference, field: Hourly Value}
  occupants: {fixed: 2, set: {class: People, field: Number of People}}
  insulation: {fixed: 0.03, set: {class: Material, name: Roof insulation, field: Thickness}}

outputs:
  air: {variable: Zone Mean Air Temperature, key: Living, reduce: none}
  co2: {variable: Zone Air CO2 Concentration, key: Living, reduce: none}
  window: {variable: Schedule Value, key: Living opening, reduce: none}
  outdoor: {variable: Site Outdoor Air Drybulb Temperature, reduce: none}
  humidity: {variable: Site Outdoor Air Relative Humidity, reduce: none}
  direct: {variable: Site Direct Solar Radiation Rate per Area, reduce: none}
  diffuse: {variable: Site Diffuse Solar Radiation Rate per Area, reduce: none}
  altitude: {variable: Site Solar Altitude Angle, reduce: none}

design: {method: factorial}
