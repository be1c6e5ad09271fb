# What the module uses of imageio/, which has the command's rules on what samples mean.
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from library cimport gpuj2k_coding, gpuj2k_image, gpuj2k_metadata, gpuj2k_pixels, gpuj2k_view

cdef extern from "<stdbool.h>":
    ctypedef bint c_bool "bool"

cdef extern from "imageio/jpeg2000/plans.h" nogil:
    enum: FORMAT_RAW
    ctypedef struct remarks:
        char error[512]
        char warnings[1536]
        c_bool has_loss
    ctypedef struct blob:
        uint8_t *data
        size_t size
    ctypedef struct input_file:
        const uint8_t *data
        size_t size
    ctypedef struct coded_file:
        input_file file
        gpuj2k_image *image
    ctypedef struct picture_shape:
        uint32_t width, height, components, bits
        c_bool is_signed, is_float
    ctypedef struct channel_description:
        const char *name
        const char *unit
        uint32_t bits
        double scale, offset, nodata
        c_bool has_nodata
    ctypedef struct description:
        uint32_t channel_count
        channel_description *channels
    ctypedef struct conversion:
        picture_shape to
    ctypedef struct frame:
        gpuj2k_pixels pixels
    ctypedef struct survey:
        pass
    ctypedef struct corrections:
        uint32_t sign, colour_space
        c_bool last_is_alpha, ignores_nodata
    ctypedef struct meaning_options:
        corrections known
        c_bool strips, wants_srgb
        uint32_t most_bits
    ctypedef struct read_options:
        pass
    ctypedef struct write_options:
        int format
        c_bool samples_only
    ctypedef struct decoding_plan:
        gpuj2k_view view
        frame decoded
        conversion rows
        description described
    ctypedef struct encoding_goal:
        const meaning_options *meaning
        c_bool is_boxed, is_lossy, is_cinema, samples_only

    c_bool description_start(description *, const picture_shape *, remarks *)
    c_bool sample_type_is_float(uint32_t)
    void description_free(description *)
    uint64_t shape_row_bytes(const picture_shape *)
    gpuj2k_pixels pixels_of_shape(const picture_shape *)

    void conversion_start(conversion *, const description *, uint64_t, remarks *)
    c_bool conversion_is_needed(const conversion *)
    void conversion_free(conversion *)
    c_bool convert_rows(conversion *, const void *, uint32_t, uint32_t, void *)
    c_bool convert_into(conversion *, const void *, uint32_t, uint32_t,
                        c_bool (*)(void *, const void *, uint32_t) noexcept nogil, void *)
    c_bool survey_start(survey *, const description *, uint64_t, remarks *)
    c_bool survey_rows(survey *, const void *, uint32_t, uint32_t)
    void survey_free(survey *)

    c_bool claims_cinema_profile(const gpuj2k_image *)
    c_bool coded_check_one_image(const coded_file *, remarks *)
    c_bool coded_describe(const coded_file *, gpuj2k_view *, const read_options *, description *,
                          c_bool *, remarks *)
    c_bool coded_has_metadata(const coded_file *, const gpuj2k_metadata *)
    c_bool coded_has_boxes_of(const coded_file *, const coded_file *)
    void forget_signatures(description *)
    c_bool label_pixels(description *, gpuj2k_pixels *, remarks *)
    c_bool metadata_of(description *, c_bool, gpuj2k_metadata *, remarks *)
    c_bool metadata_for_transcoding(description *, const coded_file *, c_bool, gpuj2k_metadata *,
                                    remarks *)

    c_bool plan_decoding(decoding_plan *, const coded_file *, const gpuj2k_view *,
                         const meaning_options *, const read_options *, const write_options *,
                         remarks *)
    c_bool plan_comparing(decoding_plan *, const coded_file *, c_bool, const read_options *,
                          remarks *)
    void decoding_plan_free(decoding_plan *)
    c_bool prepare_encoding(description *, const encoding_goal *, remarks *)
    c_bool encoding_needs_survey(const description *, const encoding_goal *)
    c_bool plan_encoding(description *, conversion *, const survey *, const encoding_goal *,
                         remarks *)
    uint32_t error_to_code(const description *, const survey *, uint32_t)
    c_bool plan_transcoding(description *, const encoding_goal *, remarks *)

cdef extern from "imageio/jpeg2000/conventions.h" nogil:
    enum: UUID_BYTES, BOX_OF_ITEMS, BOX_KINDS
    ctypedef struct uuid_box:
        const char *name
        const char *uuid
    const uuid_box uuid_boxes[]

cdef extern from "imageio/jpeg2000/embedded.h" nogil:
    c_bool attach_xml(description *, const void *, size_t, remarks *)
    c_bool find_embedded(const coded_file *, const char *, blob *, remarks *)

cdef extern from "imageio/jpeg2000/excerpt.h" nogil:
    enum: REGION_PIXELS
    ctypedef struct excerpt:
        int region
        double corner[2]
        double extent[2]

    c_bool excerpt_read_region(excerpt *, const char *)
    c_bool excerpt_read_size(excerpt *, const char *)
    c_bool excerpt_is_whole(const excerpt *)
    c_bool excerpt_apply(const excerpt *, const gpuj2k_image *, gpuj2k_view *, remarks *)

cdef extern from "imageio/jpeg2000/organisation.h" nogil:
    gpuj2k_coding organisation_of_copy(const gpuj2k_image *, const gpuj2k_coding *, uint32_t,
                                       uint32_t)

cdef extern from "imageio/metadata/xml.h" nogil:
    c_bool xml_check(const void *, size_t, remarks *)

cdef extern from "imageio/metadata/items.h" nogil:
    c_bool items_read(description *, const void *, size_t, remarks *)

cdef extern from "imageio/check/check.h" nogil:
    ctypedef struct verdict:
        remarks deviations

    void check_needs(const gpuj2k_image *, uint32_t, verdict *)
