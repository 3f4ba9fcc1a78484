//! The parts of the C library whose exact behaviour the stock tools inherit.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use model::{Device, Text};

unsafe extern "C" {
    static mut optarg: *const c_char;
    static mut optind: c_int;
}

fn c_string(bytes: &[u8]) -> CString {
    CString::new(Text::until_nul(bytes).as_bytes()).unwrap_or_default()
}

/// An option as `getopt_long` knows it.
pub struct LongOption {
    /// The name after two hyphens.
    pub long: &'static CStr,
    /// The letter after one hyphen, by which the option is passed on.
    pub short: u8,
    /// Whether a value must follow.
    pub takes_value: bool,
}

/// Runs `getopt_long` until `each` returns a result, or else returns the operands. A bad option is
/// explained on stderr and passed on as `?`.
///
/// # Panics
/// On a second call, since `getopt_long` keeps its state in globals.
pub fn getopt<T>(
    arguments: &[OsString],
    options: &[LongOption],
    mut each: impl FnMut(u8, Text) -> Option<T>,
) -> ControlFlow<T, Vec<Text>> {
    static CALLED: AtomicBool = AtomicBool::new(false);
    assert!(!CALLED.swap(true, Ordering::Relaxed), "getopt can run only once in a process");

    let owned: Vec<_> = arguments.iter().map(|arg| c_string(OsStr::as_bytes(arg))).collect();
    let mut argv: Vec<_> = owned.iter().map(|arg| arg.as_ptr().cast_mut()).collect();
    argv.push(ptr::null_mut());

    let row = |name, has_arg, val| libc::option { name, has_arg, flag: ptr::null_mut(), val };
    let mut shorts = Vec::new();
    let mut longs = Vec::new();
    for option in options {
        shorts.push(option.short);
        if option.takes_value {
            shorts.push(b':');
        }
        longs.push(row(option.long.as_ptr(), option.takes_value.into(), option.short.into()));
    }
    longs.push(row(ptr::null(), 0, 0));
    let shorts = c_string(&shorts);

    loop {
        // SAFETY: both arrays end as getopt expects, and outlive the call. It reorders `argv` but
        // writes to none of the strings, and leaves `optarg` null or pointing into one.
        let (option, value) = unsafe {
            let (argc, argv) = (owned.len() as c_int, argv.as_mut_ptr());
            let option =
                libc::getopt_long(argc, argv, shorts.as_ptr(), longs.as_ptr(), ptr::null_mut());
            let value = optarg;
            (option, if value.is_null() { c"" } else { CStr::from_ptr(value) })
        };
        // After the last option it returns -1.
        let Ok(option) = option.try_into() else { break };
        if let Some(result) = each(option, value.to_bytes().into()) {
            return ControlFlow::Break(result);
        }
    }
    // SAFETY: getopt has moved the operands to the end, from `optind` on. They are still `owned`.
    let operands = unsafe {
        let operands = argv[..owned.len()].iter().skip(optind as usize);
        operands.map(|&operand| CStr::from_ptr(operand).to_bytes().into()).collect()
    };
    ControlFlow::Continue(operands)
}

/// `strtol` with base 0: hex and octal prefixes count, and trailing text is ignored.
pub fn strtol(text: &Text) -> std::ffi::c_long {
    // SAFETY: the argument is a C string, and the end pointer may be null.
    unsafe { libc::strtol(c_string(text.as_bytes()).as_ptr(), ptr::null_mut(), 0) }
}

/// Sorts as `ls` does: by the collation of the user's locale.
pub fn sort_like_ls(devices: &mut [Device]) {
    // SAFETY: the name is a C string, and no other thread runs. If the locale is not installed,
    // bytes are compared, as by `ls`.
    unsafe { libc::setlocale(libc::LC_COLLATE, c"".as_ptr()) };
    devices.sort_by(|a, b| {
        let [a, b] = [a, b].map(|device| c_string(device.name.as_bytes()));
        // SAFETY: both are C strings.
        unsafe { libc::strcoll(a.as_ptr(), b.as_ptr()) }.cmp(&0)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "only once"]
    fn getopt_refuses_a_second_run() {
        for _ in 0..2 {
            assert!(getopt(&["tool".into()], &[], |_, _| Some(())).is_continue());
        }
    }
}
