//! The parts of the C library whose exact behaviour the stock tools inherit.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int, c_void};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use model::{Gid, Text};

unsafe extern "C" {
    static mut optarg: *const c_char;
    static mut optind: c_int;

    fn inet_ntop(family: c_int, from: *const c_void, to: *mut c_char, size: u32) -> *const c_char;
    fn strcoll_l(left: *const c_char, right: *const c_char, locale: libc::locale_t) -> c_int;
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

/// The GID as `inet_ntop` writes it, which differs from Rust for IPv4-compatible addresses.
pub fn ipv6_text(gid: Gid) -> Text {
    let mut text = [0u8; 46];
    // SAFETY: the source has 16 bytes, and the buffer is as large as the call is told.
    unsafe {
        inet_ntop(
            libc::AF_INET6,
            gid.0.as_ptr().cast(),
            text.as_mut_ptr().cast(),
            text.len() as u32,
        )
    };
    Text::until_nul(&text)
}

/// Sorts as `ls` does: by the collation of the user's locale.
pub fn sort_like_ls<T>(items: &mut [T], name: impl Fn(&T) -> &Text) {
    // SAFETY: the name is a C string, and there is no locale to start from.
    let locale = unsafe { libc::newlocale(libc::LC_COLLATE_MASK, c"".as_ptr(), ptr::null_mut()) };
    if locale.is_null() {
        // The user's locale is not installed, and then `ls` compares bytes.
        return items.sort_by(|a, b| name(a).cmp(name(b)));
    }
    items.sort_by(|a, b| {
        let [a, b] = [a, b].map(|item| c_string(name(item).as_bytes()));
        // SAFETY: both are C strings, and the locale is alive.
        unsafe { strcoll_l(a.as_ptr(), b.as_ptr(), locale) }.cmp(&0)
    });
    // SAFETY: the locale came from `newlocale`, and is not used again.
    unsafe { libc::freelocale(locale) };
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
