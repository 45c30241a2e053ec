//! `--ttcore-wrap-device-module`

use crate::Catalogue;
use crate::hoisted::FUNCTION_TYPE;
use ir::{Attribute, MODULE, Module, Operation, Region, Result};

const DEVICE_MODULE: &str = "ttcore.device_module";

pub(super) fn run(module: &mut Module, _: &Catalogue) -> Result<()> {
    module.edit_functions(&mut |function, _| {
        if function.is_public() && function.attribute(FUNCTION_TYPE).is_none() {
            function.attributes.set(FUNCTION_TYPE, Attribute::String("forward_device".into()));
        }
        Ok(())
    })?;
    let root = &mut module.root;
    if root.children().any(|op| op.is(DEVICE_MODULE)) {
        return Ok(());
    }
    let inner = Operation {
        properties: root.properties.clone(),
        attributes: root.attributes.clone(),
        regions: std::mem::take(&mut root.regions),
        ..Operation::new(MODULE, Vec::new(), Vec::new())
    };
    let holding = |op| vec![Region::new(Vec::new(), vec![op])];
    let device_module = Operation::new(DEVICE_MODULE, Vec::new(), Vec::new());
    root.regions = holding(Operation { regions: holding(inner), ..device_module });
    Ok(())
}
