//! Source locations for profilers and checks, and under `-g` the variables for a debugger.

use std::sync::Arc;

use cranecl_ir::{self as ir, DataKind, DataType, Demands, Member, Name, Op, Query, Scope, Site, SourceFile, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::source::{Sources, Span};
use crate::tree::Variable;
use crate::types::{Record, Scalar, Type};

/// Variables that are declared later than this share one scope, and pointers deeper than this lead to opaque types.
const DEEPEST: usize = 100;

/// What the sites of a unit share.
pub struct Locator<'a, 's> {
    sources: &'s Sources<'a>,
    describes_variables: bool,
    files: FxHashMap<&'a str, Arc<SourceFile>>,
    lines: FxHashMap<*const u8, Name>,
    records: FxHashMap<*const Record<'a>, Arc<DataType>>,
    routine: Name,
    is_entry: bool,
    scopes: Vec<Arc<Scope>>,
}

impl<'a, 's> Locator<'a, 's> {
    pub fn new(sources: &'s Sources<'a>, describes_variables: bool) -> Self {
        let (files, lines, records, routine, scopes) = Default::default();
        Locator { sources, describes_variables, files, lines, records, routine, is_entry: true, scopes }
    }

    pub fn enter_routine(&mut self, name: Name) {
        (self.routine, self.is_entry, self.scopes) = (name, true, Vec::new());
    }

    fn site(&mut self, span: Span) -> Option<Site> {
        let position = self.sources.position(self.sources.outermost(span).offset)?;
        let file =
            || Arc::new(SourceFile { name: position.file.into(), text: self.sources.unsaved(position.file).to_vec() });
        let text = || String::from_utf8_lossy(position.line_text).into();
        Some(Site {
            file: self.files.entry(position.file).or_insert_with(file).clone(),
            line: position.line as u32,
            column: position.column as u32 + 1,
            line_text: self.lines.entry(position.line_text.as_ptr()).or_insert_with(text).clone(),
            routine: self.routine.clone(),
            is_entry: self.is_entry,
            caller: None,
            scope: self.scopes.last().cloned(),
            variable: None,
            demands: None,
        })
    }

    fn data_type(&mut self, ty: Type<'a>, depth: usize) -> Arc<DataType> {
        let mut inner = |ty: Type<'a>| self.data_type(ty, depth + 1);
        let kind = match ty {
            Type::Scalar(Scalar::Bool) => DataKind::Boolean,
            Type::Scalar(scalar) | Type::Atomic(scalar) if scalar.is_float() => DataKind::Float,
            Type::Scalar(scalar) | Type::Atomic(scalar) if scalar.is_signed() => DataKind::Signed,
            Type::Pointer(pointee) => DataKind::Pointer((pointee.ty != Type::Void).then(|| inner(pointee.ty))),
            Type::Vector(element, lanes) => {
                DataKind::Array { element: inner(Type::Scalar(element)), length: lanes.into(), is_vector: true }
            }
            Type::Array(array) => {
                DataKind::Array { element: inner(array.element), length: array.length.unwrap_or(0), is_vector: false }
            }
            Type::Record(record) => return self.record(record, depth),
            _ => DataKind::Unsigned,
        };
        Arc::new(DataType { name: ty.to_string().into(), bytes: ty.size(), kind })
    }

    fn record(&mut self, record: &'a Record<'a>, depth: usize) -> Arc<DataType> {
        if let Some(known) = self.records.get(&std::ptr::from_ref(record)) {
            return known.clone();
        }
        let name = Name::from(record.tag.or(record.alias.get().copied()).map(ToString::to_string).unwrap_or_default());
        let described = |members| {
            let kind = DataKind::Record { members, is_union: record.is_union };
            Arc::new(DataType { name: name.clone(), bytes: Type::Record(record).size(), kind })
        };
        let Some(layout) = record.layout.get().filter(|_| depth < DEEPEST) else { return described(None) };
        self.records.insert(record, described(None));
        let members = layout.fields.iter().map(|field| Member {
            name: field.name.map(|name| name.to_string().into()),
            offset: field.offset,
            ty: self.data_type(field.declared.ty, depth + 1),
        });
        let complete = described(Some(members.collect()));
        self.records.insert(record, complete.clone());
        complete
    }
}

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn describes_variables(&self) -> bool {
        self.reach.locator.as_ref().is_some_and(|locator| locator.describes_variables)
    }

    /// Gives the instructions from now on this place.
    pub(super) fn move_to(&mut self, span: Span) {
        if let Some(site) = self.reach.locator.as_mut().and_then(|locator| locator.site(span)) {
            self.builder.function_mut().here = Some(Arc::new(site));
        }
    }

    /// Gives the instructions of `lower` this place.
    #[inline]
    pub(super) fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.builder.function().here.clone();
        self.move_to(span);
        let result = lower(self);
        self.builder.function_mut().here = outer;
        result
    }

    /// Adds a load or a store, whose site tells checked mode what it may ask of it.
    #[inline]
    pub(super) fn push_access(&mut self, op: Op, ty: ir::Type, demands: Demands) -> Value {
        let Some(here) = self.builder.function().here.clone() else { return self.builder.push(op, ty) };
        self.builder.function_mut().here = Some(Arc::new(Site { demands: Some(demands), ..Site::clone(&here) }));
        let value = self.builder.push(op, ty);
        self.builder.function_mut().here = Some(here);
        value
    }

    pub(super) fn name_slot(&mut self, address: Value, variable: &Variable<'a>) {
        if let (Some(_), Op::Slot(slot)) = (&self.reach.locator, self.builder.function().op(address)) {
            let name = Some(variable.name.to_string()).filter(|name| !name.is_empty());
            self.builder.function_mut().slots[slot].name = name.map(Name::from);
        }
    }

    /// Starts a statement, where a debugger can stop.
    pub(super) fn step(&mut self, span: Span) {
        let Some(locator) = &mut self.reach.locator else { return };
        locator.is_entry = false;
        self.move_to(span);
        if self.describes_variables() {
            self.builder.push(Op::Mark(None), ir::Type::VOID);
        }
    }

    /// Ends the scopes of the variables that `lower` declares.
    pub(super) fn scoped(&mut self, lower: impl FnOnce(&mut Self)) {
        let depth = self.reach.locator.as_ref().map_or(0, |locator| locator.scopes.len());
        lower(self);
        self.reach.locator.iter_mut().for_each(|locator| locator.scopes.truncate(depth));
    }

    pub(super) fn describe(&mut self, variable: &'a Variable<'a>, is_parameter: bool) {
        if self.describes_variables() && !variable.name.to_string().is_empty() {
            let memory = self.variable_memory(variable);
            let address = self.address(memory);
            self.mark(variable.name.to_string().into(), variable.ty(), is_parameter, address);
        }
    }

    /// Makes variables of a kernel's ids.
    pub(super) fn describe_ids(&mut self) {
        let queries: [fn(u8) -> Query; 3] = [Query::GlobalId, Query::LocalId, Query::GroupId];
        let ty = Type::Vector(Scalar::ULong, 3);
        for (name, query) in ["global_id", "local_id", "group_id"].into_iter().zip(queries) {
            let memory = self.slot(ty.size(), ty.align());
            let values = [0, 1, 2].map(|dimension| self.builder.push(Op::Query(query(dimension)), ir::Type::I64));
            self.write(&memory.place(ty), &values);
            self.mark(name.into(), ty, false, memory.base);
        }
    }

    fn mark(&mut self, name: Name, ty: Type<'a>, is_parameter: bool, address: Value) {
        let (Some(locator), Some(here)) = (&mut self.reach.locator, self.builder.function().here.clone()) else {
            return;
        };
        if !locator.is_entry && locator.scopes.len() < DEEPEST {
            locator.scopes.push(Arc::new(Scope { parent: locator.scopes.last().cloned() }));
        }
        let variable = Some(Arc::new(ir::Variable { name, ty: locator.data_type(ty, 0), is_parameter }));
        let scope = locator.scopes.last().cloned();
        self.builder.function_mut().here = Some(Arc::new(Site { scope, variable, ..Site::clone(&here) }));
        self.builder.push(Op::Mark(Some(address)), ir::Type::VOID);
        self.builder.function_mut().here = Some(here);
    }
}
