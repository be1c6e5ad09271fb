# The command's rules on NoData, masks, palettes and metadata, which imageio/ has. Few images need
# them, and for those the host changes the samples before or after the library's work.

cdef int check_remarks(bint worked, const remarks *notes) except -1:
    if not worked:
        raise errors.from_remark(text_of(notes.error))
    return 0


@cython.final
@cython.internal
cdef class CodedFile:
    """imageio/ looks at a file as a whole, but only at its boxes and its end. So this is a sparse
    copy, in which the codestreams are holes and the last one ends as it should."""
    cdef coded_file coded
    cdef read_options reading
    cdef Handle handle

    def __cinit__(self, Handle handle not None):
        cdef uint64_t size = handle.state.source.size
        cdef gpuj2k_metadata stored = metadata_in(handle.state.image)
        cdef const gpuj2k_box *box
        cdef uint8_t *data = <uint8_t *>mmap(NULL, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
        if data == MAP_FAILED:
            raise MemoryError
        self.handle, self.coded.image = handle, handle.state.image
        self.coded.file.data, self.coded.file.size = data, size
        data[size - 2], data[size - 1] = 0xFF, 0xD9  # EOC
        for index in range(stored.box_count):
            box = &stored.boxes[index]
            start = box.offset + box.header_size
            if box.depth or start > size or box.size > size - start:
                continue
            if box.data:
                memcpy(data + start, box.data, box.size)
            elif bytes_at(box.type, 4) not in (b"jp2c", b"mdat", b"free"):
                handle.read(start, data + start, box.size)

    def __dealloc__(self):
        if self.coded.file.data:
            munmap(<void *>self.coded.file.data, self.coded.file.size)


cdef struct row_cursor:
    char *next
    uint64_t row_bytes


cdef c_bool collect_rows(void *user, const void *rows, uint32_t count) noexcept nogil:
    cdef row_cursor *cursor = <row_cursor *>user
    memcpy(cursor.next, rows, count * cursor.row_bytes)
    cursor.next += count * cursor.row_bytes
    return True


cdef object ndarray_for(const picture_shape *shape):
    return new_ndarray((shape.height, shape.width, shape.components),
                       DTYPES[pixels_of_shape(shape).sample_type])


@cython.final
@cython.no_gc_clear
cdef class DecodingPlan:
    cdef decoding_plan plan
    cdef remarks notes
    cdef CodedFile file

    def __cinit__(self, Handle handle not None, NativeView asked):
        """For a view as the command would write it to a raw file, or with none, for describing."""
        cdef meaning_options meaning
        cdef write_options form
        cdef bint worked
        self.file = CodedFile(handle)
        memset(&meaning, 0, sizeof(meaning))
        memset(&form, 0, sizeof(form))
        form.format, form.samples_only = FORMAT_RAW, True
        with nogil:
            if asked is None:
                worked = plan_comparing(&self.plan, &self.file.coded, False, &self.file.reading,
                                        &self.notes)
            else:
                meaning.known.sign = asked.view.sign
                meaning.known.colour_space = asked.view.colour_space
                meaning.known.ignores_nodata = asked.ignores_nodata
                meaning.wants_srgb, meaning.most_bits = asked.wants_srgb, asked.most_bits
                worked = plan_decoding(&self.plan, &self.file.coded, &asked.view, &meaning,
                                       &self.file.reading, &form, &self.notes)
        check_remarks(worked, &self.notes)

    def __dealloc__(self):
        decoding_plan_free(&self.plan)

    @property
    def changes_samples(self):
        return conversion_is_needed(&self.plan.rows)

    @property
    def result(self):
        """The number of channels and their type, after the change."""
        return self.plan.rows.to.components, DTYPES[pixels_of_shape(&self.plan.rows.to).sample_type]

    def first_view(self):
        """What the library is to give, for `convert` to finish."""
        cdef NativeView view = NativeView()
        view.view = self.plan.view
        view.choose([self.plan.view.components[i] for i in range(self.plan.view.component_count)])
        return view

    def convert(self, decoded):
        result = ndarray_for(&self.plan.rows.to)
        cdef Strided source = from_ndarray(decoded), to = from_ndarray(result)
        cdef row_cursor cursor = row_cursor(to.data, shape_row_bytes(&self.plan.rows.to))
        cdef bint worked
        assert source.is_packed() and source.byte_count() == self.plan.decoded.pixels.size
        with nogil:
            worked = convert_into(&self.plan.rows, source.data, 0, self.plan.decoded.pixels.height,
                                  collect_rows, &cursor)
        check_remarks(worked, &self.notes)
        return result

    def bands(self):
        """For each channel: its name, unit, scale, offset and NoData value."""
        cdef const channel_description *channel
        found = []
        for c in range(self.plan.described.channel_count):
            channel = &self.plan.described.channels[c]
            found.append((text_of(channel.name) if channel.name else None,
                          text_of(channel.unit) if channel.unit else None, channel.scale,
                          channel.offset, channel.nodata if channel.has_nodata else None))
        return found

    def metadata(self):
        """The colour space, each channel's alpha, and what to encode the decoded samples with."""
        cdef gpuj2k_metadata metadata
        cdef gpuj2k_pixels pixels
        cdef description *described = &self.plan.described
        forget_signatures(described)
        check_remarks(label_pixels(described, &pixels, &self.notes)
                      and metadata_of(described, True, &metadata, &self.notes), &self.notes)
        return (pixels.colour_space, values_of_channels(pixels.channels, described.channel_count),
                fields_of_metadata(&metadata))


@cython.final
cdef class EncodingPlan:
    cdef description described
    cdef conversion rows
    cdef survey found
    cdef meaning_options meaning
    cdef encoding_goal goal
    cdef remarks notes

    def __cinit__(self, size, list bits not None, str kind not None, uint32_t colour_space,
                  bint has_alpha, bytes items not None, list nodata not None, bint ignores_nodata,
                  bint is_boxed, bint is_lossy):
        cdef picture_shape given
        given.width, given.height = size
        given.components, given.bits, given.is_signed = len(bits), max(bits), kind in "if"
        given.is_float = kind == "f"
        self.meaning.known.colour_space, self.meaning.known.last_is_alpha = colour_space, has_alpha
        self.meaning.known.ignores_nodata = ignores_nodata
        self.goal.meaning = &self.meaning
        self.goal.is_boxed, self.goal.is_lossy = is_boxed, is_lossy
        check_remarks(description_start(&self.described, &given, &self.notes), &self.notes)
        for c in range(len(bits)):
            self.described.channels[c].bits = bits[c]
        if items:
            check_remarks(items_read(&self.described, <const char *>items, len(items), &self.notes),
                          &self.notes)
        for c in range(min(len(nodata), len(bits))):
            self.described.channels[c].has_nodata = True
            self.described.channels[c].nodata = nodata[c]
        check_remarks(prepare_encoding(&self.described, &self.goal, &self.notes), &self.notes)

    def __dealloc__(self):
        survey_free(&self.found)
        conversion_free(&self.rows)
        description_free(&self.described)

    def finish(self, get_samples):
        """The samples to encode, or None for those as given, and their colour space, channels and
        metadata. `get_samples` gives packed ones, and is called only if they are needed."""
        cdef Strided source = None, to
        cdef gpuj2k_metadata metadata
        cdef gpuj2k_pixels pixels
        cdef bint worked = True
        if encoding_needs_survey(&self.described, &self.goal):
            source = from_ndarray(get_samples())
            with nogil:
                worked = (survey_start(&self.found, &self.described, 0, &self.notes)
                          and survey_rows(&self.found, source.data, 0, source.extents[0]))
        conversion_start(&self.rows, &self.described, 0, &self.notes)
        check_remarks(worked and plan_encoding(&self.described, &self.rows, &self.found, &self.goal,
                                               &self.notes)
                      and label_pixels(&self.described, &pixels, &self.notes)
                      and metadata_of(&self.described, self.goal.is_boxed, &metadata, &self.notes),
                      &self.notes)
        result = None
        if conversion_is_needed(&self.rows):
            source = from_ndarray(get_samples()) if source is None else source
            result = ndarray_for(&self.rows.to)
            to = from_ndarray(result)
            with nogil:
                worked = convert_rows(&self.rows, source.data, 0, source.extents[0], to.data)
            check_remarks(worked, &self.notes)
        return (result, pixels.colour_space,
                values_of_channels(pixels.channels, self.described.channel_count),
                fields_of_metadata(&metadata))

    def error_to_code(self, uint32_t max_error):
        return error_to_code(&self.described, &self.found, max_error)

    @property
    def warnings(self):
        return text_of(self.notes.warnings).splitlines()


def check_one_image(Handle handle not None):
    cdef coded_file coded
    cdef remarks notes
    cdef bint worked
    memset(&coded, 0, sizeof(coded))
    memset(&notes, 0, sizeof(notes))
    coded.image = handle.state.image
    with nogil:
        worked = coded_check_one_image(&coded, &notes)
    check_remarks(worked, &notes)


def unmet_needs(Handle handle not None, uint32_t needs):
    cdef verdict found
    memset(&found, 0, sizeof(found))
    with nogil:
        check_needs(handle.state.image, needs, &found)
    return text_of(found.deviations.warnings).splitlines()


def check_xml(bytes xml not None):
    cdef remarks notes
    memset(&notes, 0, sizeof(notes))
    if not xml_check(<const char *>xml, len(xml), &notes):
        raise errors.ArgumentError(f"the XML {text_of(notes.error)}")


def box_of(Handle handle not None, bytes name not None):
    cdef CodedFile file = CodedFile(handle)
    cdef blob found
    cdef remarks notes
    memset(&notes, 0, sizeof(notes))
    if not find_embedded(&file.coded, name, &found, &notes):
        raise errors.ArgumentError(text_of(notes.error))
    contents = PyBytes_FromStringAndSize(NULL, found.size)
    if found.size:
        handle.read(found.data - <uint8_t *>file.coded.file.data, PyBytes_AsString(contents),
                    found.size)
    return contents


def has_metadata(Handle copy not None, Handle original not None, NativeMetadata planned):
    """Whether a transcoded copy has what was planned for it, or else all that its source has."""
    cdef CodedFile file = CodedFile(copy), source
    if planned is not None:
        return coded_has_metadata(&file.coded, &planned.metadata)
    source = CodedFile(original)
    return coded_has_boxes_of(&file.coded, &source.coded)


def plan_metadata(Handle handle not None, bint is_boxed, bint strips, bint samples_only,
                  bint ignores_nodata, bint reorganises, list documents not None):
    """The metadata of a transcoded copy that is not to have just the input's; its warnings; and
    whether it loses something that the user has not given up."""
    cdef CodedFile file = CodedFile(handle)
    cdef NativeView whole = NativeView()
    cdef description described
    cdef meaning_options meaning
    cdef encoding_goal goal
    cdef gpuj2k_metadata metadata
    cdef remarks notes
    cdef bint worked
    memset(&described, 0, sizeof(described))
    memset(&meaning, 0, sizeof(meaning))
    memset(&goal, 0, sizeof(goal))
    memset(&notes, 0, sizeof(notes))
    meaning.strips, meaning.known.ignores_nodata = strips, ignores_nodata
    goal.meaning, goal.is_boxed, goal.samples_only = &meaning, is_boxed, samples_only
    goal.is_cinema = claims_cinema_profile(file.coded.image) and not reorganises
    try:
        with nogil:
            worked = (
                coded_describe(&file.coded, &whole.view, &file.reading, &described, NULL, &notes)
                and plan_transcoding(&described, &goal, &notes))
        for xml in documents:
            worked = worked and attach_xml(&described, <const char *>xml, len(xml), &notes)
        check_remarks(worked and metadata_for_transcoding(&described, &file.coded, is_boxed,
                                                          &metadata, &notes), &notes)
        return (NativeMetadata(**fields_of_metadata(&metadata)),
                text_of(notes.warnings).splitlines(), notes.has_loss)
    finally:
        description_free(&described)
