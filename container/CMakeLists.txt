gpuj2k_sources(box_writer.c boxes.c codestream.c header_bits.c jp2_header.c marker_writer.c
  packet_reader.c packet_writer.c parameters.c partition.c progression.c segments.c source.c
  tile_group.c tile_headers.c tile_parts.c tile_reader.c tile_writer.c)
gpuj2k_sources(channel_writer.c colour_writer.c icc_writer.c)
gpuj2k_sources(codestream_count.c jp2_colour.c)
