# Whatever the build type, these are optimised: their speed comes from the compiler's vectoriser.
cpu_options = ['optimization=3']
cpu_arguments = []
cpu_deps = glib_deps
cpu_variants = {'baseline': []}

if host_machine.cpu_family() == 'x86_64'
  cpu_variants += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
  # glibc 2.35 added erfc and the last of the other functions. Without them the loops call the scalar ones.
  libmvec = cc.find_library('mvec', required: false)
  if libmvec.found() and cc.has_function('_ZGVbN2v_erfc', dependencies: libmvec)
    cpu_arguments += '-DFLOW_HAVE_LIBMVEC'
    core_deps += libmvec
  endif
endif

# Folders add to these. Loops are compiled once for each instruction set.
cpu_loop_sources = files('compress.c', 'correlate-loops.c', 'folds.c', 'loops.c', 'scan-loops.c')
cpu_sources = files('capacity.c', 'cgroup.c', 'copy.c', 'correlate.c', 'cpu.c', 'evaluate.c', 'groups.c', 'machine.c',
  'memory.c', 'neighbours.c', 'numberer.c', 'paint.c', 'pass.c', 'processor.c', 'program.c', 'reads.c', 'recur.c',
  'reduce.c', 'runs.c', 'scan-job.c', 'scan.c', 'slide.c', 'states.c', 'table.c', 'threads.c', 'vector.c')
subdir('counting')
subdir('mixture')
subdir('sorting')

foreach variant, flags : cpu_variants
  core_libraries += static_library('flowcpu-' + variant, cpu_loop_sources,
    c_args: cpu_arguments + flags + ['-DFLOW_VARIANT=' + variant],
    cpp_args: cpu_arguments + flags + ['-DFLOW_VARIANT=' + variant],
    include_directories: root_include, dependencies: cpu_deps, override_options: cpu_options, pic: true)
endforeach

core_libraries += static_library('flowcpu', cpu_sources,
  include_directories: root_include, dependencies: cpu_deps, override_options: cpu_options, pic: true)
