pub static CATALOGUE: backend::Catalogue = backend::Catalogue {
    ttir: &[],
    ttnn: &[],
    implementations: &[],
    device_dtype: |dtype| dtype,
    device_dtypes: &[],
};
