"""What runs inside an exported model. It needs nothing but the export's requirements."""
