//! The object file around the debugging information. It names the code's place in memory, and does not hold the code.

use davit_abi::Code;
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

/// `names` has one for each of the code's symbols.
pub fn write(code: &Code, names: &[String], address: u64, sections: &[(&str, Vec<u8>)]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let (text_name, text) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    let mut places = Vec::new();
    for (name, contents) in sections {
        writer.reserve_section_index();
        places.push((writer.add_section_name(name.as_bytes()), writer.reserve(contents.len(), 8)));
    }
    let mut strings = Vec::new();
    for name in names {
        writer.reserve_symbol_index(Some(text));
        strings.push(writer.add_string(name.as_bytes()));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let e_machine = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
    let header = FileHeader { os_abi: 0, abi_version: 0, e_type: elf::ET_EXEC, e_machine, e_entry: 0, e_flags: 0 };
    writer.write_file_header(&header).map_err(|error| error.to_string())?;
    for ((_, contents), &(_, offset)) in sections.iter().zip(&places) {
        writer.pad_until(offset);
        writer.write(contents);
    }
    writer.write_null_symbol();
    for (&(_, start, length), name) in code.symbols.iter().zip(strings) {
        writer.write_symbol(&Sym {
            name: Some(name),
            section: Some(text),
            st_info: elf::STB_LOCAL << 4 | elf::STT_FUNC,
            st_other: 0,
            st_shndx: 0,
            st_value: address + u64::from(start),
            st_size: length.into(),
        });
    }
    writer.write_symtab_shndx();
    writer.write_strtab();
    writer.write_shstrtab();

    let section = |name, sh_type, offset: usize, size: usize| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: offset as u64,
        sh_size: size as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    writer.write_section_header(&SectionHeader {
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: address,
        ..section(text_name, elf::SHT_NOBITS, 0, code.bytes.len())
    });
    for ((_, contents), (name, offset)) in sections.iter().zip(places) {
        writer.write_section_header(&section(name, elf::SHT_PROGBITS, offset, contents.len()));
    }
    writer.write_symtab_section_header(names.len() as u32 + 1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
