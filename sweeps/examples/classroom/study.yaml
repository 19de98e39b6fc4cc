# The classroom of "Optimising Building Energy and Comfort Predictions with Intelligent
# Computational Model", with the 15 parameters of its Table 1. The paper gives only a range for each
# normal distribution. Here, the mean is the range's midpoint and sd is a quarter of its width.
name: classroom

simulator:
  kind: energyplus
  model: classroom.idf
  include: [constructions.idf]

parameters:
  glazing:
    choice: [Single bronze, Single reflective, Double low-e, Double bronze, Double clear]
    set: {class: "FenestrationSurface:Detailed", field: Construction Name}
  skylights:
    normal: {mean: 10, sd: 3.5, bounds: [3, 17]}
    unit: "%"
    set: {measure: skylight_ratio, value: "skylights / 100"}
  windows:
    normal: {mean: 40, sd: 17.5, bounds: [5, 75]}
    unit: "%"
    set: {measure: window_to_wall_ratio, name: "Facade *", value: "windows / 100"}
  shading:
    choice:
      louvres 0.5 m: [{measure: louvres, depth: 0.5}]
      louvres 1.0 m: [{measure: louvres, depth: 1.0}]
      louvres 1.5 m: [{measure: louvres, depth: 1.5}]
      overhang 1.0 m: [{measure: overhang, depth: 1.0}]
      overhang 1.5 m: [{measure: overhang, depth: 1.5}]
      overhang 2.0 m: [{measure: overhang, depth: 2.0}]
      no shading: []
  ventilation:
    normal: {mean: 5, sd: 1.5, bounds: [2, 8]}
    unit: L/s/m2
    set:
      class: "DesignSpecification:OutdoorAir"
      field: Outdoor Air Flow per Zone Floor Area
      value: "ventilation / 1000"
  infiltration:
    normal: {mean: 1.2, sd: 0.4, bounds: [0.4, 2]}
    unit: 1/h
    set: {class: "ZoneInfiltration:DesignFlowRate", field: Air Changes per Hour}
  airtightness:
    # The leakage area of the cracks, in cm2.
    choice: {Excellent: 25, Good: 100, Medium: 300, Poor: 600, Very poor: 1200}
    set: {class: "ZoneInfiltration:EffectiveLeakageArea", field: Effective Air Leakage Area}
  thermal_mass:
    choice: {Low: Low mass, Medium: Medium mass, High: High mass}
    set: {class: InternalMass, field: Construction Name}
  wall:
    choice:
      - Single-leaf brick
      - Brick cavity and block
      - Brick mineral wool and block
      - Insulated brick and block
      - Metal-clad wall
    set:
      class: "BuildingSurface:Detailed"
      where: {Surface Type: Wall}
      field: Construction Name
  roof:
    choice:
      - Chippings on asphalt and screed
      - Asphalt on fibreboard
      - Asphalt on screed and wood wool
      - Metal cladding
      - Insulated concrete deck
      - Green roof
    set:
      class: "BuildingSurface:Detailed"
      where: {Surface Type: Roof}
      field: Construction Name
  orientation:
    normal: {mean: 157.5, sd: 78.75, bounds: [0, 315]}
    unit: deg
    set: {class: Building, field: North Axis}
  location:
    # Two weather files bundled with EnergyPlus replace the paper's Newcastle and Sydney.
    choice:
      San Francisco: USA_CA_San.Francisco.Intl.AP.724940_TMY3.epw
      Tampa: USA_FL_Tampa.Intl.AP.722110_TMY3.epw
    set: weather
  cooling:
    normal: {mean: 23.5, sd: 2.25, bounds: [19, 28]}
    unit: C
    set: {class: "Schedule:Constant", name: Cooling set-point, field: Hourly Value}
  heating:
    normal: {mean: 20, sd: 1.5, bounds: [17, 23]}
    unit: C
    set: {class: "Schedule:Constant", name: Heating set-point, field: Hourly Value}
  occupancy:
    normal: {mean: 0.3, sd: 0.1, bounds: [0.1, 0.5]}
    unit: 1/m2
    set: {class: People, field: People per Floor Area}

constraints: ["heating + 1 <= cooling"]

outputs:
  energy:
    # Heating and cooling loads, as in the paper.
    meter: ["DistrictHeatingWater:Facility", "DistrictCooling:Facility"]
    unit: kWh
  discomfort:
    variable: Zone Thermal Comfort Fanger Model PMV
    reduce: hours
    outside: [-0.5, 0.5]
    when: occupied
    unit: h

# The paper used 2,000 samples. Increasing `samples` keeps the designs that are already simulated.
design: {method: lhs, samples: 200, seed: 1}
