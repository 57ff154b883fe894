drivers = {'flow-benchmark': ['columns.c', 'driver.c', 'lender.c'], 'flow-video-benchmark': ['video-driver.c']}
foreach name, sources : drivers
  executable(name, 'rig.c', sources, dependencies: [dataflow_dep, api_dep, gst_app_dep],
    build_by_default: not get_option('tests').disabled())
endforeach
