# Twelve towers based on "The ANN Architecture Analysis: A Case Study on Daylight, Visual, and Outdoor
# Thermal Metrics of Residential Buildings in China", with different footprints. Each tower is offset
# by -10 to 20 m along both axes, and has 11 to 32 storeys.
name: layout

simulator:
  kind: layout
  # Golden, Colorado, replaces the paper's Beijing: both are at 39.8° north, with cold and dry winters.
  weather: USA_CO_Golden-NREL.724666_TMY3.epw
  site: [[0, 0], [290, 0], [290, 215], [0, 215]]
  spacing: 6
  floor_area_tolerance: 0.1
  buildings:
    t1:
      footprint: [[14, 14], [56, 14], [56, 29], [14, 29]]
      height: 55.8
    t2:
      footprint: [[82, 14], [115, 14], [115, 32], [82, 32]]
      height: 62.0
    t3:
      footprint: [[150, 14], [189, 14], [189, 41], [174, 41], [174, 29], [150, 29]]
      height: 58.9
    t4:
      footprint: [[218, 14], [245, 14], [245, 38], [218, 38]]
      height: 65.1
    t5:
      footprint: [[20, 82], [62, 82], [62, 94], [50, 94], [50, 106], [32, 106], [32, 94], [20, 94]]
      height: 68.2
    t6:
      footprint: [[88, 82], [130, 82], [130, 97], [88, 97]]
      height: 65.1
    t7:
      footprint: [[156, 82], [192, 82], [192, 115], [156, 115]]
      height: 74.4
      measured: false
    t8:
      footprint: [[224, 82], [257, 82], [257, 100], [224, 100]]
      height: 62.0
    t9:
      footprint: [[14, 150], [53, 150], [53, 177], [38, 177], [38, 165], [14, 165]]
      height: 71.3
    t10:
      footprint: [[82, 150], [109, 150], [109, 174], [82, 174]]
      height: 68.2
    t11:
      footprint: [[150, 150], [192, 150], [192, 165], [150, 165]]
      height: 74.4
    t12:
      footprint: [[218, 150], [254, 150], [254, 183], [218, 183]]
      height: 74.4
      measured: false

parameters:
  t1_x: &move {uniform: [-10, 20], unit: m}
  t1_y: *move
  t1_height: &height {uniform: [34.1, 99.2], step: 3.1, unit: m}
  t2_x: *move
  t2_y: *move
  t2_height: *height
  t3_x: *move
  t3_y: *move
  t3_height: *height
  t4_x: *move
  t4_y: *move
  t4_height: *height
  t5_x: *move
  t5_y: *move
  t5_height: *height
  t6_x: *move
  t6_y: *move
  t6_height: *height
  t7_x: *move
  t7_y: *move
  t7_height: *height
  t8_x: *move
  t8_y: *move
  t8_height: *height
  t9_x: *move
  t9_y: *move
  t9_height: *height
  t10_x: *move
  t10_y: *move
  t10_height: *height
  t11_x: *move
  t11_y: *move
  t11_height: *height
  t12_x: *move
  t12_y: *move
  t12_height: *height

outputs:
  daylight_factor: {}
  window_sun_hours: {}
  sky_view: {}
  site_sun_hours: {}
  utci: {}

# Excluding the test rows, `bemsweep architecture` has 108 training and 200 held-out layouts.
design: {method: lhs, samples: 362, seed: 1}
