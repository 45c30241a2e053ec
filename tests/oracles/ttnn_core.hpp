// The core types of the ttnn library, as far as emitted programs use them. The wheel ships too few
// headers to compile against, so cpp_declarations.py adds each function from its symbol.
#include <array>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

// Stands for a default argument, whose value no symbol shows.
template <typename T>
T default_argument();

struct bfloat16 {
    bfloat16();
    bfloat16(float value);
};

namespace ttsl {
template <typename T, std::size_t Inline = 8>
struct SmallVector {
    SmallVector();
    SmallVector(std::initializer_list<T> items);
    template <typename Iterator>
    SmallVector(Iterator first, Iterator last);
    void push_back(const T& item);
    T* begin() const;
    T* end() const;
};
template <typename T, typename Tag>
struct StrongType {
    explicit StrongType(T value);
};
template <typename T>
struct optional_reference {
    optional_reference(std::nullopt_t);
    optional_reference(T& value);
};
}  // namespace ttsl

namespace tt {
struct xy_pair {
    xy_pair();
    xy_pair(std::size_t x, std::size_t y);
};
}  // namespace tt

namespace tt::tt_metal {
struct Shape {
    explicit Shape(std::initializer_list<uint32_t> sizes);
    explicit Shape(const ttsl::SmallVector<uint32_t>& sizes);
    uint64_t volume() const;
    bool operator==(const Shape& other) const;
};
std::ostream& operator<<(std::ostream& out, const Shape& shape);

struct SubDeviceIdTag;
using SubDeviceId = ttsl::StrongType<uint8_t, SubDeviceIdTag>;

using CoreCoord = xy_pair;
struct CoreRange {
    CoreRange(const CoreCoord& start, const CoreCoord& end);
};
struct CoreRangeSet {
    explicit CoreRangeSet(std::vector<CoreRange>&& ranges);
};
struct ShardSpec {
    ShardSpec(const CoreRangeSet& cores, const std::array<uint32_t, 2>& shape, ShardOrientation order);
};
struct MemoryConfig {
    MemoryConfig(TensorMemoryLayout layout, BufferType buffer, std::optional<ShardSpec> shards);
};

namespace distributed {
struct MeshShape {
    MeshShape(uint32_t rows, uint32_t columns);
};
struct MeshCoordinate {
    MeshCoordinate(uint32_t row, uint32_t column);
};
struct MeshDeviceConfig {
    explicit MeshDeviceConfig(const MeshShape& shape);
};
struct MeshDevice {
    MeshDevice(const MeshDevice&) = delete;
    static std::shared_ptr<MeshDevice> create(const MeshDeviceConfig& config, std::size_t l1_small);
    static std::shared_ptr<MeshDevice> create_unit_mesh(int id, std::size_t l1_small);
    bool close();
};
}  // namespace distributed
}  // namespace tt::tt_metal

namespace tt::tt_fabric {
void SetFabricConfig(FabricConfig config);
}

namespace ttnn {
using tt::tt_metal::BufferType, tt::tt_metal::DataType, tt::tt_metal::Layout;
using tt::tt_metal::CoreCoord, tt::tt_metal::CoreRange, tt::tt_metal::CoreRangeSet;
using tt::tt_metal::MemoryConfig, tt::tt_metal::Shape, tt::tt_metal::TensorMemoryLayout;
using tt::tt_metal::distributed::MeshDevice, tt::tt_metal::distributed::MeshShape;
using tt::tt_metal::distributed::MeshCoordinate;
using ttsl::SmallVector;

extern const MemoryConfig DRAM_MEMORY_CONFIG, L1_MEMORY_CONFIG;

struct TensorAttributes;
struct Tensor {
    Tensor();
    std::shared_ptr<TensorAttributes> tensor_attributes;
    const Shape& logical_shape() const;
    template <typename Element>
    std::vector<Element> to_vector() const;
};

// A config has its members in the library's order, and initialises those that the library does.
struct ComputeKernelConfig {
    tt::tt_metal::MathFidelity math_fidelity{};
    bool math_approx_mode{}, fp32_dest_acc_en{}, packer_l1_acc{}, dst_full_sync_en{};
};
using DeviceComputeKernelConfig = ComputeKernelConfig;
}  // namespace ttnn

namespace ttnn::operations::unary {
template <typename...>
struct BasicUnaryWithParam {};
using UnaryWithParam = BasicUnaryWithParam<float>;
}  // namespace ttnn::operations::unary

namespace ttnn::prim {
struct Conv2dConfig {
    std::optional<DataType> weights_dtype{};
    std::optional<operations::unary::UnaryWithParam> activation{};
    bool deallocate_activation{}, reallocate_halo_output{}, config_tensors_in_dram{};
    uint32_t act_block_h_override{}, act_block_w_div{};
    bool reshard_if_not_optimal{}, override_sharding_config{};
    std::optional<TensorMemoryLayout> shard_layout;
    std::optional<CoreRangeSet> core_grid{};
    bool transpose_shards{};
    Layout output_layout{};
    bool enable_act_double_buffer{}, enable_weights_double_buffer{}, full_inner_dim{};
    std::optional<bool> enable_kernel_stride_folding{};
    bool enable_activation_reuse{};
    std::optional<bool> force_split_reader{};
    bool override_output_sharding_config{};
};
}  // namespace ttnn::prim

namespace ttnn::operations::op_slicing {
struct Op2DSliceConfig {
    enum class SliceType { DRAM_HEIGHT, DRAM_WIDTH, L1_FULL };
    SliceType slice_type{};
    uint32_t num_slices{};
};
}  // namespace ttnn::operations::op_slicing

namespace ttnn::operations::transformer {
struct SDPAProgramConfig {
    CoreCoord compute_with_storage_grid_size;
    std::optional<CoreRangeSet> sub_core_grids;
    std::size_t q_chunk_size, k_chunk_size;
    std::optional<bool> exp_approx_mode;
    uint32_t max_cores_per_head_batch{};
};
}  // namespace ttnn::operations::transformer

namespace ttnn::operations::matmul {
struct MatmulMultiCoreReuseMultiCast1DProgramConfig {
    CoreCoord compute_with_storage_grid_size;
    std::size_t in0_block_w, out_subblock_h, out_subblock_w, out_block_h, out_block_w;
    std::size_t per_core_M, per_core_N;
    bool fuse_batch, mcast_in0;
};
}  // namespace ttnn::operations::matmul
