# Decoding a list: measure each item, aim it at memory, and run.

cdef enum:
    ARRAY_ALIGNMENT = 256  # as cudaMalloc gives, and as JAX wants
    # The arrays of a list share blocks of this size, so that there are few to allocate and one
    # array that is kept does not hold much more than itself.
    SHARED_BLOCK_BYTES = 32 << 20


cdef bint is_plain_text(text) except -1:
    return text.isascii() and "\0" not in text


@cython.final
cdef class NativeView:
    cdef gpuj2k_view view
    cdef excerpt part  # a region or a size that means pixels only once there is an image
    cdef Arena memory
    cdef readonly tuple scale, offset  # empty, one value for all channels, or one for each
    cdef bint ignores_nodata, wants_srgb
    cdef uint32_t most_bits
    cdef public bint is_whole  # it asks for nothing, so an image's shape is known from its opening

    def __cinit__(self, uint32_t flags=0, region=(0, 0, 0, 0), uint32_t reduce=0, uint32_t layers=0,
                  components=(), size=(0, 0), uint32_t filter=0, uint32_t resize_flags=0,
                  uint32_t sign=0, uint32_t colour_space=0, tuple scale=(), tuple offset=(),
                  bint ignores_nodata=False, bint wants_srgb=False, uint32_t most_bits=0):
        cdef gpuj2k_view *view = &self.view
        view.struct_size = sizeof(gpuj2k_view)
        view.flags, view.reduce, view.layers = flags, reduce, layers
        if not isinstance(region, str):
            view.x, view.y, view.width, view.height = region
        elif not (is_plain_text(region) and excerpt_read_region(&self.part, region.encode())):
            raise errors.ArgumentError(f"{region!r} is no region of IIIF's, as 'pct:0,0,50,50' is")
        if not isinstance(size, str):
            view.resize_width, view.resize_height = size
        elif not (is_plain_text(size) and excerpt_read_size(&self.part, size.encode())):
            raise errors.ArgumentError(f"{size!r} is no size of IIIF's, as '!800,600' is")
        view.filter, view.resize_flags = filter, resize_flags
        view.sign, view.colour_space = sign, colour_space
        self.scale, self.offset, self.ignores_nodata = scale, offset, ignores_nodata
        self.wants_srgb, self.most_bits = wants_srgb, most_bits
        if wants_srgb:
            view.flags |= GPUJ2K_FOR_DISPLAY
        self.memory = Arena()
        self.choose(components)

    cdef NativeView copy(self):
        cdef NativeView moved = NativeView()
        moved.view, moved.part, moved.memory = self.view, self.part, self.memory
        moved.scale, moved.offset = self.scale, self.offset
        moved.ignores_nodata, moved.wants_srgb = self.ignores_nodata, self.wants_srgb
        moved.most_bits = self.most_bits
        return moved

    def at(self, region):
        cdef NativeView moved = self.copy()
        moved.view.x, moved.view.y, moved.view.width, moved.view.height = region
        return moved

    cdef NativeView fitted_to(self, const gpuj2k_image *image):
        """Itself, or a copy in pixels whose region is clipped to the image."""
        cdef excerpt part = self.part
        cdef gpuj2k_view view = self.view
        cdef remarks notes
        if view.width:
            part.region = REGION_PIXELS
            part.corner[0], part.corner[1] = view.x, view.y
            part.extent[0], part.extent[1] = view.width, view.height
        if excerpt_is_whole(&part):
            return self
        memset(&notes, 0, sizeof(notes))
        if not excerpt_apply(&part, image, &view, &notes):
            raise errors.ArgumentError(text_of(notes.error))
        if not memcmp(&view, &self.view, sizeof(view)):
            return self
        cdef NativeView fitted = self.copy()
        fitted.view = view
        return fitted

    def area_in(self, Handle handle not None):
        """The size and the corner, on the reference grid, of what the view gives (T.800 B-14)."""
        if self.view.resize_width or self.view.resize_height:
            return handle.planes(self)[0][:2], (0, 0)
        width, height = handle.info()[:2]
        fields, step = handle.coding(), <uint64_t>1 << self.view.reduce
        x, y = fields["x_origin"] + self.view.x, fields["y_origin"] + self.view.y
        ends = (x + (self.view.width or width - self.view.x),
                y + (self.view.height or height - self.view.y))
        x0, y0, x1, y1 = [(edge + step - 1) // step for edge in (x, y, *ends)]
        return (x1 - x0, y1 - y0), (x0, y0)

    cdef int choose(self, components) except -1:
        cdef uint32_t *chosen = NULL
        if components:
            chosen = <uint32_t *>self.memory.take(len(components), sizeof(uint32_t))
        for index, component in enumerate(components):
            chosen[index] = component
        self.view.components, self.view.component_count = chosen, len(components)
        return 0


cdef enum:
    FAILED, WAITING, READY  # READY: its samples were made elsewhere, and need only a place


cdef struct decoding:
    int state
    gpuj2k_view view
    gpuj2k_pixels pixels


@cython.final
cdef class Decoding(Jobs):
    cdef list handles, views, targets
    cdef decoding *each
    cdef gpuj2k_decode_job *jobs
    cdef bint channels_first

    def __cinit__(self, list handles not None, list views not None, bint channels_first, outcomes):
        """Each view in the list gives way to the one that is fitted to its image."""
        assert len(handles) == len(views)
        self.start(len(handles), outcomes)
        self.handles, self.views, self.targets = handles, views, []
        self.channels_first = channels_first
        self.each = <decoding *>self.memory.take(len(handles), sizeof(decoding))
        self.jobs = <gpuj2k_decode_job *>self.memory.take(len(handles), sizeof(gpuj2k_decode_job))
        for item in range(len(handles)):
            self.each[item].state = WAITING if isinstance(handles[item], Handle) else FAILED
            if self.each[item].state == WAITING:
                try:
                    views[item] = (<NativeView?>views[item]).fitted_to(
                        (<Handle>handles[item]).state.image)
                except errors.Error as error:
                    self.fail(item, error)
            self.each[item].view = (<NativeView?>views[item]).view

    cpdef fail(self, size_t item, error):
        self.each[item].state = FAILED
        self.outcomes.fail(item, error)

    def items_for_host(self):
        """Those that may need more than the library does: another colour space or depth, or care
        for NoData, a palette's codes, and the means of floats."""
        found = []
        for item in range(len(self.handles)):
            if self.each[item].state != WAITING:
                continue
            asked, state = <NativeView>self.views[item], &(<Handle>self.handles[item]).state
            is_coarser = asked.view.reduce != 0 or asked.view.layers != 0
            has_codes = (state.has_missing_pixels or (state.has_palette and is_coarser)
                         or (state.has_floats and asked.view.reduce != 0))
            if (asked.wants_srgb or asked.most_bits
                    or (has_codes and not asked.view.flags & GPUJ2K_RAW_COMPONENTS)):
                found.append(item)
        return found

    def follow(self, size_t item, DecodingPlan plan not None):
        """For a plan that leaves all to the library, which may include turning X'Y'Z' into sRGB."""
        self.each[item].view.xyz_to = plan.plan.view.xyz_to

    def set_ready(self, size_t item, samples):
        describe_pixels(&self.each[item].pixels, from_ndarray(samples), 0, False)
        self.each[item].state = READY

    def measure(self, dtype, bint keeps_planes=False):
        """Finds each item's shape, and its type unless one is given."""
        cdef uint32_t sample_type = 0 if dtype is None else SAMPLE_TYPES[dtype]
        for item in range(len(self.handles)):
            if self.each[item].state == WAITING:
                self.measure_one(item, keeps_planes, sample_type != 0)
            if sample_type:
                self.each[item].pixels.sample_type = sample_type

    cdef int measure_one(self, size_t item, bint keeps_planes, bint has_type) except -1:
        cdef const opened *state = &(<Handle>self.handles[item]).state
        cdef const gpuj2k_image *image = state.image
        cdef NativeView asked = <NativeView>self.views[item]
        cdef gpuj2k_view *view = &self.each[item].view
        cdef gpuj2k_pixels *pixels = &self.each[item].pixels
        cdef gpuj2k_report report
        pixels[0] = state.whole
        cleared(&report)
        if not (asked.is_whole and pixels.width):
            gpuj2k_get_shape(image, view, pixels, &report)
        if report.status == GPUJ2K_OK and pixels.needs_planes and not keeps_planes:
            # Displaying them as grey and further bands upsamples the channels, and converts none.
            view.flags, view.colour_space = view.flags | GPUJ2K_FOR_DISPLAY, GPUJ2K_COLOUR_GREY
            gpuj2k_get_shape(image, view, pixels, cleared(&report))
        if report.status < 0:
            self.fail(item, error_of(&report))
        elif pixels.needs_planes and not (keeps_planes or has_type):
            self.fail(item, errors.ArgumentError(
                "no one dtype holds all of its channels; give planes=True, components or dtype"))
        elif keeps_planes and (asked.wants_srgb or asked.most_bits):
            raise errors.ArgumentError("planes come as stored, so not with srgb or bits")
        elif asked.scale:
            try:
                view.scales = self.for_each_channel("scale", asked.scale, pixels.components)
                view.offsets = self.for_each_channel("offset", asked.offset, pixels.components)
                pixels.sample_type = GPUJ2K_F32
            except errors.Error as error:
                self.fail(item, error)
        return 0

    cdef float *for_each_channel(self, str name, tuple values, uint32_t channels) except NULL:
        check_count_of_values(name, len(values), channels)
        cdef float *spread = <float *>self.memory.take(channels, sizeof(float))
        for channel in range(channels):
            spread[channel] = values[channel % len(values)]
        return spread

    cpdef tuple shape_of(self, size_t item):
        cdef const gpuj2k_pixels *pixels = &self.each[item].pixels
        if self.channels_first:
            return pixels.components, pixels.height, pixels.width
        if pixels.components == 1:
            return pixels.height, pixels.width
        return pixels.height, pixels.width, pixels.components

    def live_items(self):
        return [item for item in range(len(self.handles)) if self.each[item].state != FAILED]

    def dtypes(self):
        cdef uint32_t seen = 0
        for item in range(len(self.handles)):
            seen |= (self.each[item].state != FAILED) << self.each[item].pixels.sample_type
        return [dtype for number, dtype in enumerate(DTYPES) if seen >> number & 1]

    # ---- Aiming ----------------------------------------------------------------------------------

    cdef int aim_pixels(self, size_t item, const gpuj2k_pixels *place, Strided array,
                        int first_axis) except -1:
        cdef gpuj2k_pixels *pixels = &self.each[item].pixels
        if (pixels.width == place.width and pixels.height == place.height
                and pixels.components == place.components):
            pixels[0] = place[0]
        else:
            self.fail(item, errors.ArgumentError(
                f"it decodes to the shape {self.shape_of(item)}, but its place in the array has "
                f"the shape {array.shape[first_axis:]}"))
        return 0

    cpdef aim(self, size_t item, Strided array):
        cdef gpuj2k_pixels place
        memset(&place, 0, sizeof(place))
        describe_pixels(&place, array, 0, self.channels_first)
        self.targets.append(array)
        if self.each[item].state != FAILED:
            self.aim_pixels(item, &place, array, 0)

    def aim_at_stack(self, Strided array not None):
        cdef gpuj2k_pixels place
        if array.ndim < 3 or array.extents[0] != len(self.handles):
            raise errors.ArgumentError(f"an array for {len(self.handles)} images cannot have the "
                                       f"shape {array.shape}; its first axis counts them")
        memset(&place, 0, sizeof(place))
        describe_pixels(&place, array, 1, self.channels_first)
        self.targets.append(array)
        for item in range(len(self.handles)):
            place.data = array.data + item * array.steps[0]
            if self.each[item].state != FAILED:
                self.aim_pixels(item, &place, array, 1)

    def aim_at_planes(self, size_t item, list arrays not None):
        cdef gpuj2k_pixels *pixels = &self.each[item].pixels
        memset(pixels, 0, sizeof(gpuj2k_pixels))
        describe_planes(pixels, arrays, self.memory)
        self.targets.append(arrays)

    def aim_at_new_ndarrays(self):
        arrays = [None] * len(self.handles)
        for item in range(len(self.handles)):
            if self.each[item].state == FAILED:
                continue
            try:
                arrays[item] = new_ndarray(self.shape_of(item),
                                           DTYPES[self.each[item].pixels.sample_type])
            except MemoryError as error:
                self.fail(item, errors.OutOfMemoryError(str(error)))
            else:
                self.aim(item, from_ndarray(arrays[item]))
        return arrays

    def aim_at_new_device_arrays(self, type kind, uint32_t device):
        """The GPU is idle until this ends, so it makes no Python object but the arrays."""
        cdef list arrays = [None] * len(self.handles)
        cdef size_t first = 0
        cdef uint64_t size, used = 0
        for item in range(len(self.handles)):
            if self.each[item].state == FAILED:
                continue
            array = new_strided(kind, DTYPES[self.each[item].pixels.sample_type], device, None)
            size = self.lay_out(&self.each[item].pixels, array)
            size = (size + ARRAY_ALIGNMENT - 1) // ARRAY_ALIGNMENT * ARRAY_ALIGNMENT
            if used and used + size > SHARED_BLOCK_BYTES:
                self.place_together(arrays, first, item, Block(device, used))
                first, used = item, 0
            array.data, used = <char *>used, used + size
            arrays[item] = array
        if used:
            self.place_together(arrays, first, len(arrays), Block(device, used))
            self.targets.extend([each for each in arrays if each is not None])
        return arrays

    cdef int64_t lay_out(self, gpuj2k_pixels *pixels, Strided array) except -1:
        """Packs a new array in the pixels' shape, gives them its strides, and tells its size."""
        cdef int y = self.channels_first, x = y + 1, c = 0 if self.channels_first else 2
        array.extents[y], array.extents[x] = pixels.height, pixels.width
        array.ndim, array.extents[c] = 3, pixels.components
        pixels.size, pixels.memory = array.pack(), GPUJ2K_DEVICE
        pixels.y_stride, pixels.x_stride = array.steps[y], array.steps[x]
        pixels.c_stride = array.steps[c]
        array.ndim -= pixels.components == 1 and not self.channels_first
        return pixels.size

    cdef void place_together(self, list arrays, size_t first, size_t end, Block memory) noexcept:
        """Gives one block to arrays whose addresses are so far offsets into it."""
        cdef Strided array
        for item in range(first, end):
            if self.each[item].state != FAILED:
                array = <Strided>arrays[item]
                array.owner, array.data = memory, <char *>memory.held.data + <uintptr_t>array.data
                self.each[item].pixels.data = array.data

    def place_of(self, size_t item):
        """Where the item is aimed, with the axes y, x and channel, or None if it has failed."""
        cdef const gpuj2k_pixels *pixels = &self.each[item].pixels
        if self.each[item].state == FAILED:
            return None
        device = HOST if pixels.memory == GPUJ2K_HOST else (<Strided?>self.targets[0])._device
        cdef Strided place = new_strided(Strided, DTYPES[pixels.sample_type], device, self)
        place.data = <char *>pixels.data
        place.set_axes((pixels.height, pixels.width, pixels.components),
                       (pixels.y_stride, pixels.x_stride, pixels.c_stride))
        return place

    # ---- Running ---------------------------------------------------------------------------------

    def run(self, Engine engine not None, Order order not None):
        cdef gpuj2k_decode_job *job
        cdef Handle handle
        for item in range(len(self.handles)):
            if self.each[item].state == WAITING:
                handle = <Handle>self.handles[item]
                # A small result of a large file counts by the file, at a bit for each sample.
                job = &self.jobs[self.add(item, max(self.each[item].pixels.size,
                                                    8 * handle.state.source.size))]
                job.struct_size, job.image = sizeof(gpuj2k_decode_job), handle.state.image
                job.view, job.to = &self.each[item].view, &self.each[item].pixels
        self.run_all(engine, order.queue.stream)

    cdef void submit(self, gpuj2k_codec *codec, size_t first, size_t count, void *stream,
                     gpuj2k_batch **batch, gpuj2k_report *report) noexcept nogil:
        gpuj2k_submit_decode(codec, self.jobs + first, count, stream, batch, report)

    cdef object explain(self, size_t item, const gpuj2k_report *report):
        return (<Handle>self.handles[item]).explain(report)


cpdef check_count_of_values(str name, size_t count, size_t channels):
    if count not in (1, channels):
        raise errors.ArgumentError(f"{name} has {count} values, but it has {channels} channels")
