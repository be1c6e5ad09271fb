# The library's descriptions of files, to and from plain Python values.

cdef bytes bytes_at(const void *data, uint64_t size):
    return PyBytes_FromStringAndSize(<const char *>data, size) if data else b""


cdef tuple value_of_comment(const gpuj2k_comment *comment):
    return comment.is_text != 0, bytes_at(comment.data, comment.size)


cdef object table_of_palette(const gpuj2k_palette *palette):
    """The values, a row for each entry, and each column's bits, alpha and flags."""
    if not palette:
        return None
    values = bytes_at(palette.values, sizeof(int32_t) * palette.entries * palette.columns)
    return (numpy.frombuffer(values, "i4").reshape(palette.columns, -1).T,
            values_of_channels(palette.channels, palette.columns))


cdef list values_of_channels(const gpuj2k_channel *channels, uint32_t count):
    return [(channels[c].bits, channels[c].alpha, channels[c].flags) for c in range(count)]


cdef gpuj2k_channel *channels_of_values(values, Arena memory) except NULL:
    channels = <gpuj2k_channel *>memory.take(len(values), sizeof(gpuj2k_channel))
    for c in range(len(values)):
        channels[c].struct_size = sizeof(gpuj2k_channel)
        channels[c].bits, channels[c].alpha, channels[c].flags = values[c]
    return channels


def known_uuids():
    return {text_of(uuid_boxes[kind].name): bytes_at(uuid_boxes[kind].uuid, UUID_BYTES)
            for kind in range(BOX_KINDS) if uuid_boxes[kind].uuid}


cdef dict fields_of_metadata(const gpuj2k_metadata *metadata):
    """The arguments of a NativeMetadata, but for any palette."""
    return {
        "boxes": [(bytes_at(metadata.boxes[i].type, 4),
                   bytes_at(metadata.boxes[i].data, metadata.boxes[i].size))
                  for i in range(metadata.box_count)],
        "comments": [value_of_comment(&metadata.comments[i])
                     for i in range(metadata.comment_count)],
        "icc_profile": bytes_at(metadata.icc_profile, metadata.icc_size),
        "capture": (metadata.capture_x, metadata.capture_y),
        "display": (metadata.display_x, metadata.display_y),
        "colour": (metadata.enumerated_colour_space,
                   bytes_at(metadata.colour_parameters, metadata.colour_parameter_bytes))}


@cython.final
cdef class NativeMetadata:
    cdef gpuj2k_metadata metadata
    cdef Arena memory

    def __cinit__(self, list boxes not None, list comments not None, bytes icc_profile not None,
                  capture, display, colour, palette=None):
        cdef gpuj2k_metadata *metadata = &self.metadata
        self.memory = Arena()
        metadata.struct_size = sizeof(gpuj2k_metadata)
        metadata.capture_x, metadata.capture_y = capture
        metadata.display_x, metadata.display_y = display
        if icc_profile:
            metadata.icc_profile = self.memory.copy(icc_profile)
            metadata.icc_size = len(icc_profile)
        metadata.enumerated_colour_space, parameters = colour
        if parameters:
            metadata.colour_parameters = self.memory.copy(parameters)
            metadata.colour_parameter_bytes = len(parameters)
        self.set_boxes(boxes)
        self.set_comments(comments)
        if palette is not None:
            self.set_palette(palette[0], palette[1])

    cdef int set_boxes(self, list values) except -1:
        cdef gpuj2k_box *box = <gpuj2k_box *>self.memory.take(len(values), sizeof(gpuj2k_box))
        self.metadata.boxes, self.metadata.box_count = box if values else NULL, len(values)
        for kind, contents in values:
            assert len(kind) == sizeof(box.type)
            memcpy(box.type, PyBytes_AsString(kind), sizeof(box.type))
            box.struct_size = sizeof(gpuj2k_box)
            box.data, box.size = self.memory.copy(contents), len(contents)
            box += 1
        return 0

    cdef int set_comments(self, list values) except -1:
        comment = <gpuj2k_comment *>self.memory.take(len(values), sizeof(gpuj2k_comment))
        self.metadata.comments = comment if values else NULL
        self.metadata.comment_count = len(values)
        for is_text, contents in values:
            comment.struct_size, comment.is_text = sizeof(gpuj2k_comment), is_text
            comment.data, comment.size = self.memory.copy(contents), len(contents)
            comment += 1
        return 0

    cdef int set_palette(self, table, columns) except -1:
        cdef gpuj2k_palette *palette = <gpuj2k_palette *>self.memory.take(1, sizeof(gpuj2k_palette))
        palette.struct_size = sizeof(gpuj2k_palette)
        palette.entries, palette.columns = table.shape
        assert len(columns) == palette.columns
        palette.values = <const int32_t *>self.memory.copy(table.T.astype("i4").tobytes())
        palette.channels = channels_of_values(columns, self.memory)
        self.metadata.palette = palette
        return 0


# ---- Coding options, as a dict of the fields of gpuj2k_coding ------------------------------------

cdef extern from *:
    ctypedef struct coding_numbers "gpuj2k_coding":  # Cython turns this to and from a dict
        uint32_t flags, wavelet, resolutions, guard_bits, block_width, block_height, block_style
        uint32_t x_origin, y_origin, tile_width, tile_height, tile_x_origin, tile_y_origin
        uint32_t order, tile_parts, profile, quality, layers, effort, tune, max_error, xyz_from


cdef dict fields_of_coding(const gpuj2k_coding *coding):
    cdef dict fields = (<const coding_numbers *>coding)[0]
    fields["precincts"] = [(coding.precinct_widths[i], coding.precinct_heights[i])
                           for i in range(coding.precinct_count)]
    return fields


cdef int coding_of_fields(gpuj2k_coding *coding, dict fields) except -1:
    cdef coding_numbers numbers = fields
    memset(coding, 0, sizeof(gpuj2k_coding))
    memcpy(&coding.flags, &numbers.flags, <char *>(&numbers.layers + 1) - <char *>&numbers.flags)
    coding.effort, coding.tune, coding.max_error = numbers.effort, numbers.tune, numbers.max_error
    coding.xyz_from = numbers.xyz_from
    coding.struct_size, coding.precinct_count = sizeof(gpuj2k_coding), len(fields["precincts"])
    assert coding.precinct_count <= GPUJ2K_MAX_RESOLUTIONS
    for i in range(coding.precinct_count):
        coding.precinct_widths[i], coding.precinct_heights[i] = fields["precincts"][i]
    return 0


def presets():
    """By name, and None for no preset: the purpose, whether files are bare, the fields, the
    layers' ratios and the gpuj2k_preset_needs."""
    cdef gpuj2k_preset preset
    cdef gpuj2k_coding coding
    memset(&coding, 0, sizeof(coding))
    found = {None: ("", False, fields_of_coding(&coding), (), 0)}
    preset.struct_size = sizeof(preset)
    while gpuj2k_get_preset(len(found) - 1, &preset) == GPUJ2K_OK:
        memset(&coding, 0, sizeof(coding))
        coding.struct_size = sizeof(coding)
        gpuj2k_preset_apply(preset.name, &coding, NULL)
        ratios = tuple([preset.ratios[layer] for layer in range(preset.ratio_count)])
        is_bare = preset.flags & GPUJ2K_PRESET_USUALLY_BARE != 0
        found[text_of(preset.name)] = (text_of(preset.purpose), is_bare, fields_of_coding(&coding),
                                       ratios, preset.needs)
    return found
