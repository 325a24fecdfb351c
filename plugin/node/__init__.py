"""The DICOM node: receive, spool, analyse, deliver. `plugin.node.node.Node` starts and stops it."""
