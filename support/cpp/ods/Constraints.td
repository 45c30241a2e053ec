#ifndef SUPPORT_CONSTRAINTS_TD
#define SUPPORT_CONSTRAINTS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

// The one type that a C++ string literal spells.
class SpelledType<string literal, string summary>
    : Type<CPred<"$_self == ::mlir::parseType(" # literal #
                 ", $_self.getContext())">, summary>,
      BuildableType<"::mlir::parseType(" # literal #
                    ", $_builder.getContext())"> {
  string spelled = literal;
}

// An attribute whose default a C++ string literal spells.
class SpelledDefaultAttr<Attr attr, string literal>
    : Attr<attr.predicate, attr.summary> {
  let storageType = attr.storageType;
  let returnType = attr.storageType;
  let valueType = attr.valueType;
  let convertFromStorage = "$_self";
  let constBuilderCall = "::llvm::cast<" # attr.storageType #
      ">(::mlir::parseAttribute($0, $_builder.getContext()))";
  let defaultValue = literal;
  Attr spelledBase = attr;
}

// An integer of a type that ODS has no attribute for.
class IntegerAttrOf<Type type>
    : TypedAttrBase<type, "IntegerAttr",
          And<[CPred<"::llvm::isa<::mlir::IntegerAttr>($_self)">,
               SubstLeaves<"$_self",
                   "::llvm::cast<::mlir::IntegerAttr>($_self).getType()",
                   type.predicate>]>,
          type.summary # " attribute"> {
  let returnType = "int64_t";
  let convertFromStorage =
      "$_self.getValue().get" # !if(!isa<UI>(type), "Z", "S") # "ExtValue()";
}

// If `maybe` is there, it has the type of `one`.
class OptionalTypeMatches<string one, string maybe>
    : OptionalTypesMatchWith<maybe # " has the type of " # one, one, maybe,
                             "$_self">;

// Each value of the variadic `many` has the type of `one`.
class EachTypeMatches<string one, string many>
    : TypesMatchWith<"each of " # many # " has the type of " # one, one, many,
                     "$_self", [{
  [](::mlir::Type type, ::mlir::TypeRange types) {
    return static_cast<size_t>(::llvm::count(types, type)) == types.size();
  } }]>;

// As `ParentOneOf`, for ops whose classes are not at hand.
class ParentNamed<list<string> names>
    : PredOpTrait<"it expects parent op " #
                  !if(!eq(!size(names), 1), "'", "to be one of '") #
                  !interleave(names, ", ") # "'",
                  And<[CPred<"$_op.getParentOp()">, Or<!foreach(name, names,
      CPred<"$_op.getParentOp()->getName().getStringRef() == \"" # name #
            "\"">)>]>> {
  list<string> parents = names;
}

// A region of one block, each of whose arguments has such a type.
class RegionTaking<list<Type> types, Region base = SizedRegion<1>>
    : Region<And<!listconcat(
        [base.predicate, CPred<"$_self.getNumArguments() == " # !size(types)>],
        !foreach(i, !range(types),
                 SubstLeaves<"$_self", "$_self.getArgument(" # i # ").getType()",
                             types[i].predicate>))>,
      base.summary # " that has the arguments (" #
      !interleave(!foreach(type, types, type.summary), ", ") # ")"> {
  list<Type> argumentTypes = types;
  Region block = base;
}

// A region of one block, whose last op has this name.
class RegionEndingWith<string name>
    : Region<And<[SizedRegion<1>.predicate, CPred<"!$_self.front().empty()">,
                  CPred<"$_self.front().back().getName().getStringRef() == \"" #
                        name # "\"">]>,
             "region with one block, which must end with '" # name # "'"> {
  string ending = name;
}

// Numbers and cases are printed bare. They are also read as IRDL prints them,
// which is `3 : i64` for either.

def IntegerParameter : AttrOrTypeParameter<"int64_t", ""> {
  let parser = [{[&]() -> ::mlir::FailureOr<int64_t> {
    int64_t value;
    ::mlir::Type given;
    if ($_parser.parseInteger(value) ||
        (succeeded($_parser.parseOptionalColon()) && $_parser.parseType(given)))
      return ::mlir::failure();
    return value;
  }()}];
}

class CaseParameter<EnumInfo enum> : EnumParameter<enum> {
  let parser = !subst("$_enum", cppType, !subst("$_namespace", enum.cppNamespace,
               !subst("$_symbolize", enum.underlyingToSymbolFnName, [{
  [&]() -> ::mlir::FailureOr<$_enum> {
    uint32_t position;
    ::mlir::Type given;
    auto isNumber = $_parser.parseOptionalInteger(position);
    if (!isNumber.has_value())
      return ::mlir::FieldParser<$_enum>::parse($_parser);
    if (*isNumber || $_parser.parseColonType(given) ||
        !$_namespace::$_symbolize(position))
      return ::mlir::failure();
    return static_cast<$_enum>(position);
  }()}])));
}

// `type` is the C++ class of the float's type.
class FloatParameter<string type>
    : AttrOrTypeParameter<"::mlir::FloatAttr", ""> {
  string floatType = type;
  let printer = "$_printer.printFloat($_self.getValue())";
  let parser = [{[&]() -> ::mlir::FailureOr<::mlir::FloatAttr> {
    ::mlir::FloatType type = }] # type # [{::get($_ctxt);
    ::llvm::APFloat value(0.0);
    ::mlir::Type given;
    if ($_parser.parseFloat(type.getFloatSemantics(), value) ||
        (succeeded($_parser.parseOptionalColon()) && $_parser.parseType(given)))
      return ::mlir::failure();
    return ::mlir::FloatAttr::get(type, value);
  }()}];
}

def StringParameter : StringRefParameter<> {
  let printer = "$_printer.printString($_self)";
}

// `#dialect.mnemonic<case>`, of a dialect that this project does not define.
class OpaqueEnumAttr<EnumInfo enum, string dialect, string mnemonic>
    : Attr<And<[CPred<"::llvm::isa<::mlir::OpaqueAttr>($_self)">,
                CPred<"::llvm::cast<::mlir::OpaqueAttr>($_self)"
                      ".getDialectNamespace() == \"" # dialect # "\"">,
                Or<!foreach(case, enum.enumerants,
                    CPred<"::llvm::cast<::mlir::OpaqueAttr>($_self)"
                          ".getAttrData() == \"" # mnemonic # "<" # case.str #
                          ">\"">)>]>,
           "#" # dialect # "." # mnemonic> {
  let storageType = "::mlir::OpaqueAttr";
  let returnType = enum.cppNamespace # "::" # enum.className;
  let convertFromStorage = "*" # enum.cppNamespace # "::" #
      enum.stringToSymbolFnName #
      "($_self.getAttrData().split('<').second.drop_back())";
  let constBuilderCall = "::mlir::OpaqueAttr::get($_builder.getStringAttr(\"" #
      dialect # "\"), (\"" # mnemonic # "<\" + stringifyEnum($0) + \">\").str(), "
      "$_builder.getNoneType())";
}

#endif // SUPPORT_CONSTRAINTS_TD
