foreach name, sources : {'flow-benchmark': ['columns.c', 'driver.c'], 'flow-video-benchmark': ['video-driver.c']}
  executable(name, 'rig.c', sources, dependencies: dataflow_dep, build_by_default: not get_option('tests').disabled())
endforeach
