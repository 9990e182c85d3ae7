//! `#[entry_point(clName)]` gives a Rust function that returns a `Result` its exported C shell.
//!
//! The shell converts the arguments, guards against panics, reports a failure, and returns a status for `Result<()>` or
//! else a pointer, with the status in a last parameter `errcode_ret`. `#[entry_point(clName, no_status)]` drops the status.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{FnArg, Ident, ItemFn, ReturnType, Token, Type, parse_macro_input, parse_quote};

#[proc_macro_attribute]
pub fn entry_point(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let words = parse_macro_input!(attribute with Punctuated::<Ident, Token![,]>::parse_terminated);
    let function = parse_macro_input!(item as ItemFn);
    let (c_name, rust_name) = (&words[0], &function.sig.ident);

    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let mut context = quote!(None);
    for (index, input) in function.sig.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else { panic!("an entry point has no `self`") };
        let (ty, name) = (&input.ty, format_ident!("argument_{index}"));
        let Some(c_types) = c_types(ty) else {
            parameters.push(quote!(#name: #ty));
            arguments.push(quote!(#name));
            continue;
        };
        let names: Vec<Ident> = (0..c_types.len()).map(|part| format_ident!("{name}_{part}")).collect();
        parameters.push(quote!(#(#names: #c_types),*));
        arguments.push(quote!(unsafe { <#ty as crate::call::FromC>::from_c((#(#names),*)) }?));
        if let (0, Type::Reference(_)) = (index, &**ty) {
            context =
                quote!(unsafe { <#ty as crate::call::FromC>::from_c(#(#names)*) }.ok().and_then(|it| it.context()));
        }
    }

    let call = quote!(crate::call::guard(stringify!(#c_name), || #rust_name(#(#arguments),*), || #context));
    let returns_status = matches!(&function.sig.output, ReturnType::Type(_, ty) if quote!(#ty).to_string().replace(' ', "") == "Result<()>");
    let (last, result, body) = match (returns_status, words.len() > 1) {
        (true, false) => (quote!(), quote!(-> i32), quote!(#call.err().unwrap_or(0))),
        (true, true) => (quote!(), quote!(), quote!(let _ = #call;)),
        (false, false) => (
            quote!(errcode_ret: Option<&mut i32>),
            quote!(-> *mut std::ffi::c_void),
            quote!(crate::call::into_c(#call, errcode_ret)),
        ),
        (false, true) => (quote!(), quote!(-> *mut std::ffi::c_void), quote!(crate::call::into_c(#call, None))),
    };
    quote! {
        #[allow(clippy::too_many_arguments)]
        #function

        /// # Safety
        /// The arguments are as the OpenCL specification demands. The conversions rely on that alone.
        #[unsafe(no_mangle)]
        #[allow(non_snake_case, unused_parens)]
        pub unsafe extern "C" fn #c_name(#(#parameters,)* #last) #result {
            #body
        }
    }
    .into()
}

/// The C parameters behind a type that `FromC` converts. Any other type is passed as it is.
fn c_types(ty: &Type) -> Option<Vec<Type>> {
    let [count, size, pointer]: [Type; 3] =
        [parse_quote!(u32), parse_quote!(usize), parse_quote!(*mut std::ffi::c_void)];
    let name = match ty {
        Type::Reference(_) => return Some(vec![pointer]),
        Type::Path(path) => path.path.segments.last()?.ident.to_string(),
        _ => return None,
    };
    Some(match name.as_str() {
        "bool" => vec![count],
        "Text" | "Properties" => vec![pointer],
        "List" => vec![count, pointer],
        "Bytes" => vec![size, pointer],
        "Pattern" => vec![pointer, size],
        "Order" | "Results" => vec![count, pointer.clone(), pointer],
        "Recorder" => vec![pointer; 3],
        "SyncPoints" => [vec![count], vec![pointer; 3]].concat(),
        "Answer" => vec![size, pointer.clone(), pointer],
        _ => return None,
    })
}
