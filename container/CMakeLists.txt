gpuj2k_sources(boxes.c codestream.c jp2_header.c packet_reader.c parameters.c partition.c
  progression.c segments.c source.c tile_headers.c tile_parts.c tile_reader.c)
