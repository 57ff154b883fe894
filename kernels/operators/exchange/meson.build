core_sources += files('cargo.c', 'parcel.c', 'router.c')
