# The C files of this folder.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "python/native/disk_file.h" nogil:
    enum: DISK_FILE_IS_SPECIAL, DISK_FILE_HAS_CHANGED
    ctypedef struct disk_file

    disk_file *disk_file_at(const char *, bint)
    disk_file *disk_file_adopt(int)
    void disk_file_free(disk_file *)
    int disk_file_size(disk_file *, uint64_t *)
    int disk_file_read(disk_file *, uint64_t, void *, size_t)

cdef extern from "python/native/parallel.h" nogil:
    void run_in_parallel(void (*)(void *, size_t) noexcept nogil, void *, size_t, size_t)

cdef extern from "python/native/gpu.h" nogil:
    enum: GPU_OUT_OF_MEMORY, MOST_AXES
    ctypedef struct gpu_stream:
        uint32_t device
        void *stream
    ctypedef struct strided_copy:
        uint8_t *to
        const uint8_t *source "from"
        uint32_t axes, item_bytes
        int64_t shape[MOST_AXES]
        int64_t to_strides[MOST_AXES]
        int64_t from_strides[MOST_AXES]
    ctypedef struct rectangle:
        int64_t source "from"
        int64_t to, row_bytes, rows
    ctypedef struct rectangle_copy:
        uint8_t *to
        const uint8_t *source "from"
        int64_t to_pitch, from_pitch
        const rectangle *rectangles
        uint64_t count

    const char *gpuj2k_gpu_error_text(int32_t)
    int32_t gpuj2k_gpu_switch(uint32_t, uint32_t *)
    int32_t gpuj2k_gpu_current(uint32_t *)
    int32_t gpuj2k_gpu_allocate(uint32_t, uint64_t, void **)
    int32_t gpuj2k_gpu_free(uint32_t, void *)
    int32_t gpuj2k_gpu_drain(uint32_t)
    int32_t gpuj2k_gpu_stream_create(gpu_stream *)
    int32_t gpuj2k_gpu_stream_follow(gpu_stream, void *)
    int32_t gpuj2k_gpu_stream_wait(gpu_stream)
    int32_t gpuj2k_gpu_stream_is_free(gpu_stream)
    int32_t gpuj2k_gpu_locate(const void *, int32_t *)
    int32_t gpuj2k_gpu_upload(gpu_stream, void *, const void *, uint64_t)
    int32_t gpuj2k_gpu_download(gpu_stream, void *, const void *, uint64_t)
    int32_t gpuj2k_gpu_copy(gpu_stream, const strided_copy *)
    int32_t gpuj2k_gpu_copy_rectangles(gpu_stream, const rectangle_copy *)

cdef extern from "python/native/dlpack.h" nogil:
    enum:
        kDLCPU, kDLCUDA, kDLCUDAHost, kDLCUDAManaged
        DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_FLAG_BITMASK_IS_COPIED
    ctypedef struct DLTensor:
        void *data
        int32_t device_type, device_id, ndim
        uint8_t code, bits
        uint16_t lanes
        int64_t *shape
        int64_t *strides
        uint64_t byte_offset
    ctypedef struct DLManagedTensor:
        DLTensor dl_tensor
        void *manager_ctx
        void (*deleter)(DLManagedTensor *) noexcept nogil
    ctypedef struct DLManagedTensorVersioned:
        uint32_t major, minor
        void *manager_ctx
        void (*deleter)(DLManagedTensorVersioned *) noexcept nogil
        uint64_t flags
        DLTensor dl_tensor
