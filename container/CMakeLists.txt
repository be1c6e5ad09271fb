gpuj2k_sources(boxes/box_writer.c boxes/boxes.c boxes/channel_writer.c boxes/colour_writer.c
  boxes/icc_writer.c boxes/jp2_colour.c boxes/jp2_header.c codestream/codestream.c
  codestream/codestream_count.c codestream/imf.c codestream/marker_writer.c codestream/segments.c
  codestream/tile_headers.c codestream/tile_parts.c packets/header_bits.c packets/packet_reader.c
  packets/packet_writer.c packets/progression.c packets/tile_group.c packets/tile_reader.c
  packets/tile_writer.c source.c)
