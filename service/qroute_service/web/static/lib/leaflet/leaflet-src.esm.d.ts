// The gateway serves Leaflet at this path, from a Python package. These are its types.
export * from "leaflet";
