"""What users spend on models, and how much they may."""
