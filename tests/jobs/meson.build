test_sources += files(
  'embedding.c',
  'graphs.c',
  'heat.c',
  'job.c',
  'lattice.c',
  'particles.c',
  'photons.c',
  'rows.c',
  'solver.c',
  'tiles.c',
  'transpose.c',
)
