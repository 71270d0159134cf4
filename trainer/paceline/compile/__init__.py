"""Running an update as written, or traced and compiled. All use of torch's private APIs stays in this package."""
