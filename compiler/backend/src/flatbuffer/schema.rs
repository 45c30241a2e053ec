//! The slots of the tables that `templates/program.fbs.tera` declares. They never move.

pub const IDENTIFIER: &str = "OPSM";
pub const VERSION: u32 = 2;
/// The format that does not name its ops.
pub const LOCKED_VERSION: u32 = 1;
pub const MAX_TAG: u32 = 1 << 14;
pub const MAX_SLOTS: usize = 1 << 10;

macro_rules! tables {
    ($($table:ident { $($field:ident = $slot:literal),+ })+) => {$(
        pub mod $table {
            $(pub const $field: u16 = $slot;)+
        }
    )+};
}

tables! {
    program {
        VERSION = 0, PROPERTIES = 1, ATTRIBUTES = 2, TYPES = 3, FUNCTIONS = 4, LOCATIONS = 5,
        LOCATION_ALIASES = 6, OP_KINDS = 7
    }
    op_kind { NAME = 0, TAG = 1, SLOTS = 2 }
    location_alias { NAME = 0, TEXT = 1 }
    location { LINE = 0, COLUMN = 1, TEXT = 2 }
    value_type { SHAPE = 0, DTYPE = 1, LAYOUT = 2, TEXT = 3 }
    layout { TILED = 0, MEMORY = 1, CORES = 2 }
    function {
        NAME = 0, ARGUMENTS = 1, OPERATIONS = 2, RETURNED = 3, PROPERTIES = 4, ATTRIBUTES = 5,
        LOCATION = 6, RETURN_LOCATION = 7, CPU_OPERATIONS = 8
    }
    operation {
        RESULTS = 0, LOCATION = 1, ATTRIBUTES = 2, DEVICE = 3, CALL = 4, OPEN_DEVICE = 5,
        FIRST_UNION = 6
    }
    cpu_operation {
        RESULTS = 0, LOCATION = 1, ATTRIBUTES = 2, NAME = 3, OPERANDS = 4, PROPERTIES = 5
    }
    call { CALLEE = 0, OPERANDS = 1, CACHED = 2 }
    open_device { PROPERTIES = 0 }
    number { INTEGER = 0, REAL = 1 }
    elements { SHAPE = 0, DTYPE = 1, BYTES = 2 }
}

/// A union's discriminant is one byte, and 0 means none.
const TAGS_PER_UNION: u32 = 255;

/// Where an op stands in an `Operation`. Its table takes the slot after the discriminant's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UnionMember {
    pub slot: u16,
    pub discriminant: u8,
}

impl UnionMember {
    pub fn of_tag(tag: u32) -> Self {
        let (union, index) = ((tag - 1) / TAGS_PER_UNION, (tag - 1) % TAGS_PER_UNION);
        Self { slot: operation::FIRST_UNION + 2 * union as u16, discriminant: index as u8 + 1 }
    }
}
