//! Devices, contexts, queues, events, memory, programs and the scheduler.
