"""Speech to text for Home Assistant, over the Wyoming protocol. It needs the `wyoming` extra."""
