"""What users can set (`fields`), the presets, and how values are gathered from files, variables and flags."""
