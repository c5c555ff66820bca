//! Creates and builds Tributary plugin projects in every supported language.
