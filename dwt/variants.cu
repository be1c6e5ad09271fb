/* The wavelet kernels that are built. Each costs compile time for every architecture. */
#include "dwt/access_aligned.cuh"
#include "dwt/access_any.cuh"
#include "dwt/patch_warp.cuh"

template <typename Analysis, typename Synthesis>
static constexpr kernel_variant variant(sample_layout layout, uint8_t element) noexcept {
    return {layout,
            Analysis::COMPONENTS,
            element,
            Analysis::COLUMNS,
            false,
            transform_patches<Analysis, false>,
            transform_patches<Synthesis, true>};
}

template <sample_layout LAYOUT, uint32_t COMPONENTS, element_type ELEMENT>
static constexpr kernel_variant aligned() noexcept {
    return variant<aligned_access<LAYOUT, COMPONENTS, ELEMENT, false>,
                   aligned_access<LAYOUT, COMPONENTS, ELEMENT, true>>(LAYOUT, ELEMENT);
}

template <sample_layout LAYOUT, uint32_t COMPONENTS>
static constexpr kernel_variant with_narrow_details() noexcept {
    using access = aligned_access<LAYOUT, COMPONENTS, ELEMENT_FLOAT, true, true>;
    return {LAYOUT,
            COMPONENTS,
            ELEMENT_FLOAT,
            access::COLUMNS,
            true,
            nullptr,
            transform_patches<access, true>};
}

template <uint32_t COMPONENTS, element_type ELEMENT>
static constexpr kernel_variant any() noexcept {
    return variant<any_access<COMPONENTS, ELEMENT == ELEMENT_FLOAT, false>,
                   any_access<COMPONENTS, ELEMENT == ELEMENT_FLOAT, true>>(LAYOUT_ANY, ELEMENT);
}

const kernel_variant &kernel_variant_at(uint32_t index) {
    static const kernel_variant variants[] = {aligned<LAYOUT_PLANE, 1, ELEMENT_INT16>(),
                                              aligned<LAYOUT_PLANE, 1, ELEMENT_INT32>(),
                                              aligned<LAYOUT_PLANE, 1, ELEMENT_FLOAT>(),
                                              aligned<LAYOUT_PACKED_8, 3, ELEMENT_INT16>(),
                                              aligned<LAYOUT_PACKED_8, 3, ELEMENT_FLOAT>(),
                                              aligned<LAYOUT_PACKED_8, 1, ELEMENT_INT16>(),
                                              aligned<LAYOUT_PACKED_8, 1, ELEMENT_FLOAT>(),
                                              aligned<LAYOUT_PACKED_16, 1, ELEMENT_INT16>(),
                                              aligned<LAYOUT_PACKED_16, 1, ELEMENT_INT32>(),
                                              aligned<LAYOUT_PACKED_16, 1, ELEMENT_FLOAT>(),
                                              aligned<LAYOUT_PACKED_16, 3, ELEMENT_INT16>(),
                                              aligned<LAYOUT_PACKED_16, 3, ELEMENT_INT32>(),
                                              aligned<LAYOUT_PACKED_16, 3, ELEMENT_FLOAT>(),
                                              with_narrow_details<LAYOUT_PLANE, 1>(),
                                              with_narrow_details<LAYOUT_PACKED_8, 3>(),
                                              with_narrow_details<LAYOUT_PACKED_8, 1>(),
                                              with_narrow_details<LAYOUT_PACKED_16, 1>(),
                                              with_narrow_details<LAYOUT_PACKED_16, 3>(),
                                              any<1, ELEMENT_INT32>(),
                                              any<1, ELEMENT_FLOAT>(),
                                              any<3, ELEMENT_INT32>(),
                                              any<3, ELEMENT_FLOAT>()};
    static_assert(COUNT_OF(variants) == KERNEL_VARIANTS);
    return variants[index];
}
