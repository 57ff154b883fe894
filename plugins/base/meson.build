base_sources += files('alarm.c', 'caps.c', 'consumer.c', 'decoder.c', 'element.c', 'encoder.c', 'inlet.c', 'lifecycle.c',
  'memory.c', 'messages.c', 'operator.c',
  'operator-settings.c', 'phase.c', 'placement.c', 'settings.c', 'sink.c', 'source.c', 'tracer.c',
  'tuning.c')
base_sources += files('ancestry.c', 'confluence.c', 'cuda-bridge.c', 'description.c', 'downstream.c', 'ending.c',
  'junction.c', 'outlet.c', 'progress.c', 'stamps.c', 'tributary.c')
base_sources += files('edits.c', 'emitter.c', 'memory-limit.c', 'proposal.c', 'relay.c', 'setup.c')
base_sources += files('arbiter.c', 'backlog.c', 'gathering.c', 'conveyor.c', 'sender-news.c', 'spread.c')

# NVTX is only headers, which not every install of the toolkit has.
have_nvtx = have_cuda and cc.has_header('nvtx3/nvToolsExt.h', args: toolkit_include)
base_sources += files(have_nvtx ? 'profiler.c' : 'profiler-disabled.c')
