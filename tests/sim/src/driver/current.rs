//! Primary contexts, and each thread's stack of current ones.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::{Context, Driver, Handle};
use crate::status::{CONTEXT_IS_DESTROYED, Error, INVALID_CONTEXT, Result};

thread_local! {
    /// Device indices. Never dropped, since exit handlers call the driver after thread-local
    /// destructors have run.
    static STACK: ManuallyDrop<RefCell<Vec<usize>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with_stack<R>(action: impl FnOnce(&mut Vec<usize>) -> R) -> R {
    STACK.with(|stack| action(&mut stack.borrow_mut()))
}

fn no_context() -> Error {
    Error::misuse(INVALID_CONTEXT, "the thread has no current context")
}

impl Driver {
    /// The current context, if it can still do work.
    pub(crate) fn context(&mut self) -> Result<&mut Context> {
        self.device_count()?;
        let device = with_stack(|stack| stack.last().copied()).ok_or_else(no_context)?;
        let context = &mut self.contexts[device];
        match context.fault {
            _ if context.retains == 0 => {
                Err(Error::misuse(CONTEXT_IS_DESTROYED, "the current context has been released"))
            }
            // The fault itself was reported by the call that met it.
            Some(status) => Err(Error::blameless(status)),
            None => Ok(context),
        }
    }

    pub(crate) fn retain_context(&mut self, device: i32) -> Result<Handle> {
        let device = self.device(device)?;
        let context = &mut self.contexts[device];
        if let (Some(fault), 0) = (context.fault, context.retains) {
            return Err(Error::blameless(fault));
        }
        context.retains += 1;
        Ok(context.handle)
    }

    /// The last release destroys whatever the context still holds, and that counts as leaked.
    pub(crate) fn release_context(&mut self, device: i32) -> Result {
        let device = self.device(device)?;
        let context = &mut self.contexts[device];
        if context.retains == 0 {
            return Err(Error::misuse(INVALID_CONTEXT, "the context is not retained"));
        }
        context.retains -= 1;
        context.abandoned_retains = context.abandoned_retains.min(context.retains);
        if context.retains == 0 {
            self.report_leaks(device);
            self.contexts[device].reset();
            self.registry.clear_device(device);
        }
        Ok(())
    }

    /// Null if there is none.
    pub(crate) fn current_context(&self) -> Result<Handle> {
        self.device_count()?;
        Ok(with_stack(|stack| stack.last().map_or(0, |&device| self.contexts[device].handle)))
    }

    pub(crate) fn push_context(&self, handle: Handle) -> Result {
        let device = self.device_of(handle)?;
        with_stack(|stack| stack.push(device));
        Ok(())
    }

    pub(crate) fn pop_context(&self) -> Result<Handle> {
        self.device_count()?;
        Ok(self.contexts[with_stack(Vec::pop).ok_or_else(no_context)?].handle)
    }

    /// Replaces the top of the stack; null only removes it.
    pub(crate) fn set_context(&self, handle: Handle) -> Result {
        self.device_count()?;
        let device = (handle != 0).then(|| self.device_of(handle)).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(device);
        });
        Ok(())
    }

    fn device_of(&self, handle: Handle) -> Result<usize> {
        self.device_count()?;
        let device = self.contexts.iter().position(|context| context.handle == handle);
        device.ok_or_else(|| Error::misuse(INVALID_CONTEXT, format!("{handle:#x} is not a context")))
    }
}
