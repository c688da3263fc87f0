"""Events, from the step that records them to the births or readings that they become.

A step writes each event to its particle's own record and sets a bit, so nothing races or overflows. queue.cl then
appends the events, in slot order, to each listener's ring buffer. The target counts its births on the device, so the
host never reads back.
"""
