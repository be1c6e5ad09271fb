#include "conformance/support/openjph_peer.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include <ojph_codestream.h>
#include <ojph_file.h>
#include <ojph_mem.h>
#include <ojph_message.h>
#include <ojph_params.h>
#include <ojph_version.h>

#define DIGITS_OF(number) #number
#define VERSION_TEXT(major, minor, patch) DIGITS_OF(major) "." DIGITS_OF(minor) "." DIGITS_OF(patch)

namespace {

void describe_geometry(ojph::param_siz geometry, const planar &image, const gpuj2k_coding &layout) {
    geometry.set_image_offset(ojph::point(layout.x_origin, layout.y_origin));
    geometry.set_image_extent(
        ojph::point(layout.x_origin + image.width, layout.y_origin + image.height));
    geometry.set_tile_offset(ojph::point(layout.tile_x_origin, layout.tile_y_origin));
    geometry.set_tile_size(ojph::size(layout.tile_width, layout.tile_height));
    geometry.set_num_components(image.count);
    for (uint32_t c = 0; c < image.count; c++)
        geometry.set_component(c, ojph::point(1, 1), image.channels[c].bits,
                               image.channels[c].is_signed);
}

void describe_coding(ojph::param_cod coding, const planar &image, const gpuj2k_coding &layout) {
    static const char *const ORDERS[] = {"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"};
    coding.set_num_decomposition(layout.resolutions ? layout.resolutions - 1 : 5);
    if (layout.block_width)
        coding.set_block_dims(layout.block_width, layout.block_height);
    coding.set_progression_order(ORDERS[layout.order]);
    coding.set_color_transform(image.count >= 3 && !(layout.flags & GPUJ2K_NO_COLOUR_TRANSFORM) &&
                               image.channels[0].bits == image.channels[1].bits);
    ojph::size precinct(layout.precinct_widths[0], layout.precinct_heights[0]);
    if (layout.precinct_count)
        coding.set_precinct_size(1, &precinct);
}

byte_array encode(const planar &image, double step, const gpuj2k_coding &layout) {
    ojph::codestream codestream;
    describe_geometry(codestream.access_siz(), image, layout);
    describe_coding(codestream.access_cod(), image, layout);
    codestream.access_cod().set_reversible(step == 0);
    if (step > 0)
        codestream.access_qcd().set_irrev_quant(static_cast<float>(step));
    codestream.request_tlm_marker(layout.flags & GPUJ2K_TLM);
    codestream.set_planar(false);
    ojph::mem_outfile file;
    file.open();
    codestream.write_headers(&file);
    uint32_t next = 0;
    ojph::line_buf *line = codestream.exchange(nullptr, next);
    for (size_t y = 0; y < image.height; y++)
        for (uint32_t c = 0; c < image.count; c++) {
            std::copy_n(image.channels[c].samples + y * image.width, image.width, line->i32);
            line = codestream.exchange(line, next);
        }
    codestream.flush();
    const auto size = static_cast<size_t>(file.tell());
    const byte_array stream = {static_cast<uint8_t *>(allocate_zeroed(size, 1)), size};
    std::memcpy(stream.data, file.get_data(), size);
    return stream;
}

void decode(byte_array stream, planar &image) {
    ojph::mem_infile file;
    file.open(stream.data, stream.size);
    ojph::codestream codestream;
    codestream.read_headers(&file);
    const ojph::param_siz geometry = codestream.access_siz();
    image.width = geometry.get_recon_width(0);
    image.height = geometry.get_recon_height(0);
    for (uint32_t c = 0; c < geometry.get_num_components(); c++)
        planar_add(&image, {image.width, image.height, geometry.get_bit_depth(c), 1, 1,
                            geometry.is_signed(c), false, nullptr});
    codestream.set_planar(false);
    codestream.create();
    for (size_t y = 0; y < image.height; y++)
        for (uint32_t c = 0; c < image.count; c++) {
            uint32_t pulled = 0;
            const int32_t *line = codestream.pull(pulled)->i32;
            const planar_channel &channel = image.channels[pulled];
            const int32_t lowest = channel_lowest(&channel), highest = channel_highest(&channel);
            std::transform(
                line, line + image.width, channel.samples + y * image.width,
                [=](int32_t sample) { return std::min(std::max(sample, lowest), highest); });
        }
}

} // namespace

const char *openjph_version() {
    return VERSION_TEXT(OPENJPH_VERSION_MAJOR, OPENJPH_VERSION_MINOR, OPENJPH_VERSION_PATCH);
}

bool openjph_encode(const planar *image, double step, const gpuj2k_coding *layout,
                    byte_array *stream, phrase *why) {
    *stream = {};
    gpuj2k_coding defaults{};
    defaults.order = GPUJ2K_RPCL;
    ojph::set_message_level(ojph::OJPH_MSG_ERROR);
    try {
        *stream = encode(*image, step, layout ? *layout : defaults);
        return true;
    } catch (const std::exception &error) {
        return fail_because(why, "OpenJPH cannot encode: %s", error.what());
    }
}

bool openjph_decode(byte_array stream, planar *image, phrase *why) {
    *image = {};
    ojph::set_message_level(ojph::OJPH_MSG_ERROR);
    try {
        decode(stream, *image);
        return true;
    } catch (const std::exception &error) {
        planar_free(image);
        return fail_because(why, "OpenJPH cannot decode: %s", error.what());
    }
}
