gpuj2k_sources(attempts.c backlog.c batch.c calls.c clock.c codec.c forecast.c placement.c
  row_feed.c sizes.c stream_checks.c submit.c wavelet.c workers.c writer.c)
