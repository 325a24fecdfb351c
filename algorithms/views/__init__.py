"""The images that pictures show of a scan: upright slices, joined stations and cuts through the stack."""
