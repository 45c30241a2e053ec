namespace conversion {
} // namespace conversion
