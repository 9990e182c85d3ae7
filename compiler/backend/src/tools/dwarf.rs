//! Describes a function's lines, inlined calls, scopes and variables as DWARF, in an ELF file.

use std::ops::Range;
use std::sync::Arc;

use cranecl_ir::{DataKind, DataType, Scope, Site};
use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, EndianVec, Expression, FileId, LineProgram, LineString, RangeList,
    Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, Format, LittleEndian, Register, constants as dw};
use object::elf;
use object::write::elf::{FileHeader, SectionHeader, Writer};
use rustc_hash::FxHashMap;

use super::Description;

const IS_X86: bool = cfg!(target_arch = "x86_64");
pub(super) const MACHINE: u16 = if IS_X86 { elf::EM_X86_64 } else { elf::EM_AARCH64 };
const FRAME_POINTER: Register = if IS_X86 { gimli::X86_64::RBP } else { gimli::AArch64::X29 };
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

pub(super) fn object_file(function: &Description) -> Option<Vec<u8>> {
    let mut unit = DwarfUnit::new(ENCODING);
    let name = function.path(function.rows.first()?.1);
    let [directory, file] = [b".", name].map(|text| LineString::String(text.to_vec()));
    unit.unit.line_program = LineProgram::new(ENCODING, Default::default(), directory, None, file, None);
    let root = unit.unit.root();
    let mut builder =
        Builder { function, unit, blocks: Vec::new(), known_blocks: Default::default(), types: Default::default() };
    builder.set(root, dw::DW_AT_name, AttributeValue::String(name.to_vec()));
    // In its OpenCL mode, gdb 13 takes a condition with `&&` as true too often.
    builder.set(root, dw::DW_AT_language, AttributeValue::Language(dw::DW_LANG_C99));
    builder.cover_all(root);
    builder.lines();
    builder.variables()?;
    builder.ranges();
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    builder.unit.write(&mut sections).ok()?;
    let mut contents = Vec::new();
    let _: Result<(), ()> = sections.for_each_mut(|id, data| {
        contents.extend((!data.slice().is_empty()).then(|| (id.name(), data.take())));
        Ok(())
    });
    elf_file(function, &contents)
}

struct Builder<'a> {
    function: &'a Description<'a>,
    unit: DwarfUnit,
    blocks: Vec<Block>,
    /// By the call that was inlined and the scope within it.
    known_blocks: FxHashMap<(Option<*const Site>, Option<*const Scope>), usize>,
    types: FxHashMap<*const DataType, UnitEntryId>,
}

/// The function, an inlined call, or a scope.
struct Block {
    entry: UnitEntryId,
    parent: Option<usize>,
    ranges: Vec<Range<u64>>,
}

impl Builder<'_> {
    fn lines(&mut self) {
        let start = self.function.address();
        self.unit.unit.line_program.begin_sequence(Some(Address::Constant(start)));
        let first_statement = self.function.rows.iter().position(|(_, site)| !site.is_entry);
        for (at, (range, site)) in self.function.rows.iter().enumerate() {
            let file = self.file(site);
            let row = self.unit.unit.line_program.row();
            (row.address_offset, row.file, row.line) = (range.start - start, file, site.line.into());
            row.prologue_end = Some(at) == first_statement;
            self.unit.unit.line_program.generate_row();

            let mut block = Some(self.block(site, site.scope.as_ref()));
            while let Some(Block { ranges, parent, .. }) = block.map(|at| &mut self.blocks[at]) {
                let before = ranges.pop_if(|before| before.end == range.start);
                ranges.push(before.unwrap_or(range.clone()).start..range.end);
                block = *parent;
            }
        }
        self.unit.unit.line_program.end_sequence(self.function.code.len() as u64);
    }

    fn file(&mut self, site: &Site) -> FileId {
        let program = &mut self.unit.unit.line_program;
        program.add_file(LineString::String(self.function.path(site).to_vec()), program.default_directory(), None)
    }

    /// The block for a scope of the site's routine.
    fn block(&mut self, site: &Site, scope: Option<&Arc<Scope>>) -> usize {
        let key = (site.caller.as_ref().map(Arc::as_ptr), scope.map(Arc::as_ptr));
        if let Some(&known) = self.known_blocks.get(&key) {
            return known;
        }
        let (tag, parent) = match (scope, &site.caller) {
            (Some(scope), _) => (dw::DW_TAG_lexical_block, Some(self.block(site, scope.parent.as_ref()))),
            (None, Some(call)) => (dw::DW_TAG_inlined_subroutine, Some(self.block(call, call.scope.as_ref()))),
            (None, None) => (dw::DW_TAG_subprogram, None),
        };
        let outer = parent.map_or(self.unit.unit.root(), |parent| self.blocks[parent].entry);
        let entry = self.add(outer, tag, if scope.is_none() { &site.routine } else { "" });
        if let (None, Some(call)) = (scope, &site.caller) {
            let file = self.file(call);
            self.set(entry, dw::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, dw::DW_AT_call_line, AttributeValue::Udata(call.line.into()));
        }
        self.blocks.push(Block { entry, parent, ranges: Vec::new() });
        self.known_blocks.insert(key, self.blocks.len() - 1);
        self.blocks.len() - 1
    }

    fn ranges(&mut self) {
        for Block { entry, parent, ranges } in std::mem::take(&mut self.blocks) {
            let span = |range: Range<u64>| write::Range::StartLength {
                begin: Address::Constant(range.start),
                length: range.end - range.start,
            };
            if parent.is_none() {
                self.cover_all(entry);
            } else {
                let list = self.unit.unit.ranges.add(RangeList(ranges.into_iter().map(span).collect()));
                self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
            }
        }
    }

    fn cover_all(&mut self, entry: UnitEntryId) {
        self.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(self.function.address())));
        self.set(entry, dw::DW_AT_high_pc, AttributeValue::Udata(self.function.code.len() as u64));
    }

    fn variables(&mut self) -> Option<()> {
        let cells = self.function.cells?;
        for (cell, site) in (0..).zip(self.function.variables) {
            let (variable, block) = (site.variable.as_ref()?, self.block(site, site.scope.as_ref()));
            let tag = if variable.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
            let entry = self.add(self.blocks[block].entry, tag, &variable.name);
            let mut location = Expression::new();
            location.op_breg(
                if cells.is_from_frame_pointer { FRAME_POINTER } else { gimli::X86_64::RSP },
                cells.offset + 8 * cell,
            );
            location.op_deref();
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
            self.set_type(entry, &variable.ty);
        }
        Some(())
    }

    fn set_type(&mut self, entry: UnitEntryId, ty: &Arc<DataType>) {
        let described = self.types.get(&Arc::as_ptr(ty)).copied().unwrap_or_else(|| self.describe(ty));
        self.types.insert(Arc::as_ptr(ty), described);
        self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(described));
    }

    fn describe(&mut self, ty: &DataType) -> UnitEntryId {
        let root = self.unit.unit.root();
        let mut base = |encoding| {
            let entry = self.add(root, dw::DW_TAG_base_type, &ty.name);
            self.set(entry, dw::DW_AT_encoding, AttributeValue::Encoding(encoding));
            entry
        };
        let entry = match &ty.kind {
            DataKind::Boolean => base(dw::DW_ATE_boolean),
            DataKind::Signed => base(dw::DW_ATE_signed),
            DataKind::Unsigned => base(dw::DW_ATE_unsigned),
            DataKind::Float => base(dw::DW_ATE_float),
            DataKind::Pointer(target) => {
                let entry = self.add(root, dw::DW_TAG_pointer_type, "");
                target.iter().for_each(|target| self.set_type(entry, target));
                entry
            }
            DataKind::Array { element, length, is_vector } => {
                let entry = self.add(root, dw::DW_TAG_array_type, "");
                self.set_type(entry, element);
                let range = self.add(entry, dw::DW_TAG_subrange_type, "");
                self.set(range, dw::DW_AT_lower_bound, AttributeValue::Udata(0));
                self.set(range, dw::DW_AT_count, AttributeValue::Udata(*length));
                if *is_vector {
                    self.set(entry, dw::DW_AT_GNU_vector, AttributeValue::Flag(true));
                }
                entry
            }
            DataKind::Record { members, is_union } => {
                let entry =
                    self.add(root, if *is_union { dw::DW_TAG_union_type } else { dw::DW_TAG_structure_type }, &ty.name);
                let Some(members) = members else {
                    self.set(entry, dw::DW_AT_declaration, AttributeValue::Flag(true));
                    return entry;
                };
                for member in members {
                    let field = self.add(entry, dw::DW_TAG_member, member.name.as_deref().unwrap_or(""));
                    self.set(field, dw::DW_AT_data_member_location, AttributeValue::Udata(member.offset));
                    self.set_type(field, &member.ty);
                }
                entry
            }
        };
        self.set(entry, dw::DW_AT_byte_size, AttributeValue::Udata(ty.bytes));
        entry
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.unit.unit.add(parent, tag);
        if !name.is_empty() {
            self.set(entry, dw::DW_AT_name, AttributeValue::String(name.into()));
        }
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.unit.unit.get_mut(entry).set(attribute, value);
    }
}

/// A file with these sections, and one without contents that stands for the code.
fn elf_file(function: &Description, contents: &[(&'static str, Vec<u8>)]) -> Option<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new(object::Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let mut reserve = |name: &'static str, bytes: usize| {
        writer.reserve_section_index();
        let (name, sh_offset) = (Some(writer.add_section_name(name.as_bytes())), writer.reserve(bytes, 1) as u64);
        let (sh_flags, sh_addr, sh_link, sh_info, sh_entsize) = Default::default();
        let (sh_type, sh_size) = (elf::SHT_PROGBITS, bytes as u64);
        SectionHeader {
            name,
            sh_type,
            sh_flags,
            sh_addr,
            sh_offset,
            sh_size,
            sh_link,
            sh_info,
            sh_addralign: 1,
            sh_entsize,
        }
    };
    let mut headers = vec![SectionHeader {
        sh_type: elf::SHT_NOBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: function.address(),
        sh_size: function.code.len() as u64,
        ..reserve(".text", 0)
    }];
    headers.extend(contents.iter().map(|(name, bytes)| reserve(name, bytes.len())));
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header =
        FileHeader { os_abi: 0, abi_version: 0, e_type: elf::ET_EXEC, e_machine: MACHINE, e_entry: 0, e_flags: 0 };
    writer.write_file_header(&header).ok()?;
    contents.iter().for_each(|(_, bytes)| writer.write(bytes));
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    writer.write_shstrtab_section_header();
    Some(file)
}
