//! The attributes with which `rdmascope-model` declares its data. They work only in that crate.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, Field, Ident, ItemStruct, Type, parse_macro_input, parse_quote};

/// Gives a type the model's two encodings: serde for snapshots, and borsh for the worker's pipe.
#[proc_macro_attribute]
pub fn saved(_: TokenStream, item: TokenStream) -> TokenStream {
    let derives = quote! {
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(borsh::BorshSerialize, borsh::BorshDeserialize)]
    };
    TokenStream::from_iter([derives.into(), item])
}

/// Like [`macro@saved`], for a struct whose fields are gathered apart.
///
/// Every field names the group of `Needs` that it is gathered with, as in `#[group(RATE)]`, or has
/// `#[group(ALWAYS)]`. From that follow how the field is forgotten when a view did not ask for it,
/// and how it reads from a snapshot that predates it. A `Fact` that is absent leaves its key out.
#[proc_macro_attribute]
pub fn facts(_: TokenStream, item: TokenStream) -> TokenStream {
    expand(parse_macro_input!(item)).unwrap_or_else(|error| error.into_compile_error().into())
}

fn expand(mut item: ItemStruct) -> syn::Result<TokenStream> {
    let owner = item.ident.clone();
    let mut resets = Vec::new();
    let mut omissible = Vec::new();
    for field in &mut item.fields {
        let group = take_group(field)?;
        let name = field.ident.clone();
        if group != "ALWAYS" {
            resets.push(quote! {
                if !keep.contains(crate::Needs::#group) {
                    self.#name = Default::default();
                }
            });
        }
        if is_fact(&field.ty) {
            let field_type = &field.ty;
            let absent = quote!(<#field_type>::absent).to_string();
            field.attrs.push(parse_quote! {
                #[serde(default = #absent, skip_serializing_if = "crate::Fact::is_absent")]
            });
            omissible.push(quote! {
                (stringify!(#group), concat!(stringify!(#owner), ".", stringify!(#name)))
            });
        }
    }
    let expanded = quote! {
        #[macros::saved]
        #item

        impl crate::needs::Facts for #owner {
            const OMISSIBLE: &[(&str, &str)] = &[#(#omissible),*];

            fn forget_all_but(&mut self, keep: crate::Needs) {
                #(#resets)*
            }
        }
    };
    Ok(expanded.into())
}

/// Removes the field's `#[group(..)]`, which the compiler does not know, and returns its argument.
fn take_group(field: &mut Field) -> syn::Result<Ident> {
    match field.attrs.iter().position(|attribute| attribute.path().is_ident("group")) {
        Some(position) => field.attrs.remove(position).parse_args(),
        None => Err(Error::new_spanned(
            &field.ident,
            "say when this is gathered: #[group(NAME)], with a group from needs.rs",
        )),
    }
}

fn is_fact(field_type: &Type) -> bool {
    let Type::Path(named) = field_type else { return false };
    named.path.segments.last().is_some_and(|segment| segment.ident == "Fact")
}
