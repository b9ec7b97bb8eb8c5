"""How often a bearing's defect is found and rightly named, on generated machines."""
