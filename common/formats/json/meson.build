core_deps += dependency('simdjson', version: '>= 3.0', include_type: 'system')
core_sources += files('columns.c', 'convert.c', 'parser.c', 'rows.c', 'splitter.cpp', 'writer.c')
